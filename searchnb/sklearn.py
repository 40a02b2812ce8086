"""A scikit-learn estimator on raw texts. It needs the `sklearn` extra."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, is_multilabel, unique_labels
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from searchnb.classifier import Classifier
from searchnb.errors import InputError
from searchnb.files.tables import texts_in
from searchnb.runtime.arrays import Array
from searchnb.scoring.predicting import text_list


def _discard(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked child must leave it to its parent
        shutil.rmtree(folder, ignore_errors=True)


def _temporary(make: Callable[[str], Classifier]) -> Classifier:
    """A collection in a new folder, which goes when the classifier does."""
    folder = tempfile.mkdtemp(prefix="searchnb-")
    try:
        classifier = make(folder)
    except BaseException:
        _discard(folder, os.getpid())
        raise
    weakref.finalize(classifier, _discard, folder, os.getpid())
    return classifier


def _texts(X: Any) -> list[str]:
    """From a list, or an array or a table of one column. A wider table goes by its names."""
    if isinstance(X, np.ndarray) and X.shape[1:] == (1,):
        X = X[:, 0]
    return text_list(texts_in(X))


def _unpack(files: dict[str, bytes], folder: str) -> Classifier:
    for name, data in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return Classifier.open(folder)


class SearchNBClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps its collection, `classifier_`, in a temporary folder. A pickle carries the whole of it.

    As scikit-learn expects, repeated rows count, and every text gets an answer: one with nothing
    known gets the class that the priors favour. If `y` is a matrix of 0 and 1 with a column for
    each label, the collection is multi-label, and `predict` gives such a matrix.
    """

    def __init__(
        self,
        method: str = "weighted",
        *,
        options: dict[str, Any] | None = None,
        segmenter: str = "rjieba",
        user_words: Iterable[str] = (),
        stop_words: Iterable[str] = (),
        embeddings: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
    ) -> None:
        self.method, self.options, self.embeddings = method, options, embeddings
        self.segmenter, self.user_words, self.stop_words = segmenter, user_words, stop_words

    def fit(self, X: Any, y: Any) -> Self:
        self.__dict__.pop("classifier_", None)
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """`classes` may be left out, since a new class can come at any time."""
        texts, y = _texts(X), y if hasattr(y, "__len__") else list(y)
        y = y.toarray() if hasattr(y, "toarray") else y
        several = bool(is_multilabel(y))
        y = np.asarray(y) if several else column_or_1d(y, warn=True)
        check_consistent_length(texts, y)
        check_classification_targets(y)
        seen = [np.arange(y.shape[1]) if several else y]
        if classes is not None and not several:
            seen.append(np.asarray(classes))
        if hasattr(self, "classifier_"):
            if several != self.multi_label_ or (several and y.shape[1] < len(self.classes_)):
                raise InputError("y must have the form that it had at first, and no fewer columns")
            seen.append(self.classes_)
        else:
            self.multi_label_: bool = several
            self._names: dict[Any, str] = {}
            create = partial(
                Classifier.create,
                method=self.method,
                segmenter=self.segmenter,
                user_words=self.user_words,
                stop_words=self.stop_words,
                multi_label=several,
                embeddings=self.embeddings,
                **(self.options or {}),
            )
            self.classifier_ = _temporary(create)
        labels = [
            [self._name(c) for c in np.flatnonzero(row).tolist()] if several else self._name(row)
            for row in y.tolist()
        ]
        first = len(self.classifier_)
        ids = (f"{first}-{number}" for number in range(len(texts)))
        self.classifier_.add_many(zip(labels, texts, ids, strict=True))
        self.classes_: Array = unique_labels(*seen)
        return self

    def _name(self, value: Any) -> str:
        return self._names.setdefault(value, str(value))

    def _by_class(self, X: Any, figure: str) -> Array:
        """An array of `Predictions`, with a column for each of `classes_`."""
        check_is_fitted(self)
        predictions = self.classifier_.classify_many(_texts(X))
        column = {self._names.get(value): i for i, value in enumerate(self.classes_.tolist())}
        figures = np.zeros((len(predictions), len(self.classes_)))
        figures[:, [column[label] for label in predictions.classes]] = getattr(predictions, figure)
        return figures

    def predict_proba(self, X: Any) -> Array:
        return self._by_class(X, "probabilities")

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):  # a class with no document yet has probability 0
            logs: Array = np.log(self.predict_proba(X))
        return logs

    def predict(self, X: Any) -> Array:
        if getattr(self, "multi_label_", False):
            return self._by_class(X, "chosen").astype(int)
        best = self.predict_proba(X).argmax(axis=1)
        answers: Array = self.classes_[best]
        return answers

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "classifier_" in state:
            root = Path(state["classifier_"].path)
            paths = (path for path in root.rglob("*") if path.is_file())
            state["classifier_"] = {
                str(path.relative_to(root)): path.read_bytes() for path in paths
            }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "classifier_" in state:
            self.multi_label_ = state.get("multi_label_", False)  # which 0.1.0 did not store
            self.classifier_ = _temporary(partial(_unpack, state["classifier_"]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = self.method == "weighted"
        return tags
