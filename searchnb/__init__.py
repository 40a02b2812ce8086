"""Short-text classification with Naive Bayes over one Whoosh index per class."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from searchnb.errors import (
    BusyError,
    CollectionError,
    DamageError,
    InputError,
    PrecisionWarning,
    SearchNBError,
)

if TYPE_CHECKING:
    from searchnb.browsing.explaining import Explanation, Part
    from searchnb.browsing.searching import Hit
    from searchnb.classifier import Classifier
    from searchnb.classifier.pool import Pool
    from searchnb.collection.adding import Summary
    from searchnb.collection.checking import CheckReport
    from searchnb.collection.history import Commit
    from searchnb.collection.pooling import Pooled
    from searchnb.collection.undoing import Undone
    from searchnb.documents import Document
    from searchnb.evaluation.audit import Suspect
    from searchnb.evaluation.comparing import Comparison, Difference
    from searchnb.evaluation.estimate import Estimate
    from searchnb.evaluation.label_sets import MultiLabelEvaluation
    from searchnb.evaluation.metrics import Evaluation, Mistake
    from searchnb.evaluation.tuning import Trial, Tuning
    from searchnb.files.inputs import MemoryFile
    from searchnb.files.labelled import Reader
    from searchnb.files.options import ReadOptions
    from searchnb.files.reading import Reading
    from searchnb.labelling.recording import Labelled
    from searchnb.labelling.searching import Found
    from searchnb.labelling.texts import PoolStatus, PoolText
    from searchnb.prediction import Prediction, Predictions

__version__ = "0.1.0"
__all__ = [
    "BusyError",
    "CheckReport",
    "Classifier",
    "CollectionError",
    "Commit",
    "Comparison",
    "DamageError",
    "Difference",
    "Document",
    "Estimate",
    "Evaluation",
    "Explanation",
    "Found",
    "Hit",
    "InputError",
    "Labelled",
    "MemoryFile",
    "Mistake",
    "MultiLabelEvaluation",
    "Part",
    "Pool",
    "PoolStatus",
    "PoolText",
    "Pooled",
    "PrecisionWarning",
    "Prediction",
    "Predictions",
    "ReadOptions",
    "Reader",
    "Reading",
    "SearchNBError",
    "Summary",
    "Suspect",
    "Trial",
    "Tuning",
    "Undone",
]

# Imported on first use, so that `searchnb --help` loads neither numpy nor a dictionary.
_MODULES = {
    "CheckReport": "collection.checking",
    "Classifier": "classifier",
    "Commit": "collection.history",
    "Comparison": "evaluation.comparing",
    "Difference": "evaluation.comparing",
    "Document": "documents",
    "Estimate": "evaluation.estimate",
    "Evaluation": "evaluation.metrics",
    "Explanation": "browsing.explaining",
    "Found": "labelling.searching",
    "Hit": "browsing.searching",
    "Labelled": "labelling.recording",
    "MemoryFile": "files.inputs",
    "Mistake": "evaluation.metrics",
    "MultiLabelEvaluation": "evaluation.label_sets",
    "Part": "browsing.explaining",
    "Pool": "classifier.pool",
    "PoolStatus": "labelling.texts",
    "PoolText": "labelling.texts",
    "Pooled": "collection.pooling",
    "Prediction": "prediction",
    "Predictions": "prediction",
    "ReadOptions": "files.options",
    "Reader": "files.labelled",
    "Reading": "files.reading",
    "Summary": "collection.adding",
    "Suspect": "evaluation.audit",
    "Trial": "evaluation.tuning",
    "Tuning": "evaluation.tuning",
    "Undone": "collection.undoing",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'searchnb' has no attribute {name!r}")
    return getattr(import_module(f"searchnb.{_MODULES[name]}"), name)
