"""Classifies from an exported file, and follows it when it is replaced."""

import os
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from searchnb.collection.corpus import Corrections
from searchnb.counts.sheet import Rows
from searchnb.errors import CollectionError, InputError, SearchNBError
from searchnb.methods import choose, from_spec
from searchnb.runtime.arrays import Array
from searchnb.runtime.locking import CacheLock
from searchnb.scoring.answering import Answering, Request
from searchnb.scoring.exporting import UNSOUND, Export, load, take
from searchnb.scoring.precision import Curves, Thresholds, valid_precision
from searchnb.scoring.scorer import Assurance, Refinements, SheetScorer
from searchnb.scoring.stacking import exported_evidence
from searchnb.store.configuration import parse_settings
from searchnb.text.analyzer import analyzer_for

if TYPE_CHECKING:
    from searchnb.methods.multilabel.head import Head


def _corrections(content: Export) -> Corrections:
    if "corrections" not in content.attachments:
        return {}
    settings, arrays = content.attachments["corrections"]
    if not set(content.header["labels"]).issuperset(c for row in settings["labels"] for c in row):
        raise ValueError("a correction names no class")
    return dict(zip(arrays["signatures"].tolist(), map(tuple, settings["labels"]), strict=True))


def _assurance(content: Export) -> Assurance:
    def missing() -> Curves:
        raise InputError("this export is too old to give a precision; export it again")

    if "precision" not in content.attachments:
        return Assurance(missing)
    settings, arrays = content.attachments["precision"]
    curves, stored = Curves.unpacked(settings, arrays), settings["stored"]
    if default := content.header["info"]["precision"]:
        valid_precision(default)
    if stored:
        Thresholds(*stored).of(content.header["labels"]).astype(float)
    return Assurance(lambda: curves, default, Thresholds(*stored) if stored else None)


def _head(content: Export) -> Head | None:
    if "head" not in content.attachments:
        return None
    from searchnb.methods.multilabel.head import Head

    (settings, arrays), labels = content.attachments["head"], content.header["labels"]
    return Head(settings, labels, arrays["priors"].reshape(len(labels)))


class _FileScorer(SheetScorer):
    def __init__(self, content: Export) -> None:
        header, rows, attachments = content
        self.info: dict[str, Any] = header["info"]
        analyzer = analyzer_for(parse_settings(self.info))
        further = exported_evidence(attachments, header["labels"], analyzer)
        super().__init__(
            from_spec(self.info["method"], "head" in attachments),
            header["labels"],
            analyzer,
            np.array(header["terms"], float),
            len(rows.cell),
            Refinements(_head(content), further, _assurance(content), _corrections(content)),
        )
        self.commit = int(header.get("commit", 0))
        self._rows, self._mask = rows, -1 << header["shift"]

    def all_rows(self) -> tuple[list[Rows], int]:
        return [self._rows], len(self._rows.cell)

    def rows_for(self, codes: Array, texts: int) -> Rows:
        features = self.analyzer.features(codes, texts, self.method.kinds).keys & self._mask
        keys = self._rows.keys
        places = keys.searchsorted(features).clip(max=len(keys) - 1)
        return take(self._rows, np.unique(places[keys[places] == features] if len(keys) else keys))


def _read(path: str) -> _FileScorer:
    try:
        content = load(path)
        scorer = _FileScorer(content)
        Answering(scorer.labels, scorer.label_thresholds, Request())  # it reads the thresholds
        fingerprint = content.header["fingerprint"]
    except SearchNBError:
        raise
    except UNSOUND:
        raise CollectionError(f"{path} is neither a collection nor an intact export") from None
    except OSError as error:
        raise CollectionError(f"cannot read {path}: {error.strerror}") from error
    if fingerprint != scorer.analyzer.fingerprint:
        name = os.path.basename(path)
        raise CollectionError(f"{name} was made with other dictionaries; export it again")
    return scorer


def _stamp(path: str) -> tuple[int, ...] | None:
    """Changes whenever the file is replaced or written to."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


class Exported:
    """Stands in for `ScorerCache` when a classifier is opened on a file."""

    def __init__(self, path: str) -> None:
        self._path, self._lock = path, CacheLock()
        self._stamp = _stamp(path)
        self._scorer = _read(path)

    def _current(self) -> _FileScorer:
        """While the file is missing or half copied, the last whole one answers."""
        if _stamp(self._path) != self._stamp:
            with self._lock:
                if (stamp := _stamp(self._path)) != self._stamp:
                    try:
                        self._scorer = _read(self._path)
                    except SearchNBError as error:
                        warnings.warn(f"{error}; answering from the earlier file", stacklevel=4)
                    self._stamp = stamp
        return self._scorer

    def info(self) -> dict[str, Any]:
        return {"no_class": 0, "multi_label": False, **self._current().info}

    def commit(self) -> int:
        return self._current().commit

    def is_newest(self, scorer: object) -> bool:
        return scorer is self._scorer and _stamp(self._path) == self._stamp

    def get_ready(self) -> None:
        self._current().get_ready()

    def scorer(self, name: str | None, options: Mapping[str, Any]) -> SheetScorer:
        scorer = self._current()
        method = scorer.method
        if (name or options) and choose(method, name, options) != method:
            raise InputError(f"an exported file holds one method, and this one holds {method}")
        return scorer
