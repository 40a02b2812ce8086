"""Classifies a stream of batches, here or on workers."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from searchnb.runtime.processes import ordered_map

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from searchnb.classifier import Classifier
    from searchnb.prediction import Predictions


@lru_cache(maxsize=1)
def _opened(path: str, _job: bytes) -> Classifier:
    from searchnb.classifier import Classifier

    return Classifier.open(path)


def _classify(path: str, job: bytes, options: dict[str, Any], texts: list[str]) -> Predictions:
    return _opened(path, job).classify_many(texts, threads=1, **options)


def classify_batches(
    classifier: Classifier, batches: Iterable[list[str]], executor: Executor | None, **options: Any
) -> Iterator[Predictions]:
    """`classify_many` on each batch, in order. Workers open the collection by its path."""
    if executor is None:
        return (classifier.classify_many(texts, **options) for texts in batches)
    return ordered_map(
        executor, partial(_classify, classifier.path, os.urandom(8), options), batches
    )
