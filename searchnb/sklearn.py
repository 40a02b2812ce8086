"""A scikit-learn estimator on raw texts. It needs the `sklearn` extra."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from searchnb.arrays import Array
from searchnb.classifier import Classifier
from searchnb.methods.predicting import text_list


def _discard(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked child must leave it to its parent
        shutil.rmtree(folder, ignore_errors=True)


class SearchNBClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps its collection, `classifier_`, in a temporary folder. A pickle carries the whole of it.

    As scikit-learn expects, repeated rows count, and every text gets an answer: one with nothing
    known gets the class that the priors favour.
    """

    def __init__(
        self,
        method: str = "weighted",
        *,
        options: dict[str, Any] | None = None,
        segmenter: str = "rjieba",
        user_words: Iterable[str] = (),
        stop_words: Iterable[str] = (),
    ) -> None:
        self.method, self.options = method, options
        self.segmenter, self.user_words, self.stop_words = segmenter, user_words, stop_words

    def _new_folder(self) -> str:
        folder = tempfile.mkdtemp(prefix="searchnb-")
        weakref.finalize(self, _discard, folder, os.getpid())
        return folder

    def fit(self, X: Any, y: Any) -> Self:
        self.__dict__.pop("classifier_", None)
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """`classes` may be left out, since a new class can come at any time."""
        texts, y = text_list(X), column_or_1d(y if hasattr(y, "__len__") else list(y), warn=True)
        check_consistent_length(texts, y)
        check_classification_targets(y)
        seen = [y] if classes is None else [y, np.asarray(classes)]
        if hasattr(self, "classifier_"):
            seen.append(self.classes_)
        else:
            self._names: dict[Any, str] = {}
            self.classifier_ = Classifier.create(
                self._new_folder(),
                method=self.method,
                segmenter=self.segmenter,
                user_words=self.user_words,
                stop_words=self.stop_words,
                **(self.options or {}),
            )
        labels = [self._names.setdefault(value, str(value)) for value in y.tolist()]
        first = len(self.classifier_)
        ids = (f"{first}-{number}" for number in range(len(texts)))
        self.classifier_.add_many(zip(labels, texts, ids, strict=True))
        self.classes_: Array = unique_labels(*seen)
        return self

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        predictions = self.classifier_.classify_many(X)
        column = {self._names.get(value): i for i, value in enumerate(self.classes_.tolist())}
        probabilities = np.zeros((len(predictions), len(self.classes_)))
        probabilities[:, [column[label] for label in predictions.classes]] = (
            predictions.probabilities
        )
        return probabilities

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        answers: Array = self.classes_[best]
        return answers

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "classifier_" in state:
            root, files = state["classifier_"].path, {}
            for folder, _, names in os.walk(root):
                for path in (os.path.join(folder, name) for name in names):
                    with open(path, "rb") as file:
                        files[os.path.relpath(path, root)] = file.read()
            state["classifier_"] = files
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "classifier_" in state:
            root = self._new_folder()
            for name, data in state["classifier_"].items():
                os.makedirs(os.path.dirname(os.path.join(root, name)), exist_ok=True)
                with open(os.path.join(root, name), "wb") as file:
                    file.write(data)
            self.classifier_ = Classifier.open(root)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
