"""Short-text classification with Naive Bayes over one Whoosh index per class."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from searchnb.errors import BusyError, CollectionError, DamageError, InputError, SearchNBError

if TYPE_CHECKING:
    from searchnb.classifier import Classifier
    from searchnb.documents import Document
    from searchnb.files.labelled import Reader
    from searchnb.files.options import ReadOptions
    from searchnb.prediction import Prediction, Predictions

__version__ = "0.1.0"
__all__ = [
    "BusyError",
    "Classifier",
    "CollectionError",
    "DamageError",
    "Document",
    "InputError",
    "Prediction",
    "Predictions",
    "ReadOptions",
    "Reader",
    "SearchNBError",
]

# Imported on first use, so that `searchnb --help` loads neither numpy nor a dictionary.
_MODULES = {
    "Classifier": "classifier",
    "Document": "documents",
    "Prediction": "prediction",
    "Predictions": "prediction",
    "Reader": "files.labelled",
    "ReadOptions": "files.options",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'searchnb' has no attribute {name!r}")
    return getattr(import_module(f"searchnb.{_MODULES[name]}"), name)
