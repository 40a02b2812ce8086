"""The pool as a table: each row with its label, and with who gave it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from searchnb.collection.pool import PoolState
from searchnb.files.headers import LABELLED_BY, plain
from searchnb.files.labels import joined
from searchnb.files.writing import output_format, write_table
from searchnb.labelling.texts import Progress
from searchnb.scoring.predicting import predict_many
from searchnb.scoring.scorer import Scorer
from searchnb.store.pool import PoolFile

_OURS = ("text", "label", LABELLED_BY, "probability")
_MOST_PROBABILITIES = 2_000_000  # in memory at once


def label_cell(label: str | list[str] | None) -> str | None:
    return joined(label) or None if isinstance(label, list) else label


def shown_names(columns: Sequence[str], ours: Sequence[str]) -> list[str]:
    """The user's columns, renamed where one would be mistaken for one of ours."""
    taken, shown = set(ours), []
    for name in columns:
        new = name
        while plain(new) in ours or new in taken or (new != name and new in columns):
            new = f"original_{new}"
        taken.add(new)
        shown.append(new)
    return shown


class PoolTable:
    def __init__(self, pool: PoolState, model: Scorer | None) -> None:
        self._pool, self._model, index = pool, model, pool.index
        first = np.sort(np.unique(index.column("shape")[index.rows], return_index=True)[1])
        samples = index.read(index.rows[first], PoolFile.records)
        self._columns = list(dict.fromkeys(name for _, columns in samples for name in columns))
        self.header = [_OURS[0], *shown_names(self._columns, _OURS), *_OURS[1:]]

    def _label(self, labels: list[str]) -> Any:
        several = self._pool.snapshot.configuration.multi_label or len(labels) > 1
        return labels if several else labels[0] if labels else None

    def rows(self, progress: Progress | None) -> Iterator[list[Any]]:
        """The label is a list where a text may have several. None stands for no class."""
        pool, index, done = self._pool, self._pool.index, 0
        keys = index.column("key")
        most = min(10_000, _MOST_PROBABILITIES // max(len(pool.snapshot.labels), 1))
        further = self._model and self._model.further
        for rows in index.slices(index.rows, 200 if further and further.batch else most):
            if progress:
                progress(done, len(index.rows))
            records, given = index.read(rows, PoolFile.records), pool.labels_of(keys[rows])
            answers: Iterator[tuple[list[str], float, str | None]] = iter(())
            if self._model:
                texts = [r[0] for r, labels in zip(records, given, strict=True) if labels is None]
                p = predict_many(self._model, texts)
                answers = zip(p.label_sets, p.confidence.tolist(), p.reasons, strict=True)
            for (text, columns), labels in zip(records, given, strict=True):
                answer: list[Any] = [self._label(labels or []), "person", None]
                if labels is None:
                    labels, probability, reason = next(answers, ([], 0.0, "nothing_known"))
                    answer = [self._label(labels), None, None]
                    if reason in (None, "no_class"):
                        answer[1:] = "model", None if reason else round(probability, 4)
                yield [text, *map(columns.get, self._columns), *answer]
            done += len(rows)
        if progress:
            progress(done, done)

    def write(self, path: str, progress: Progress | None) -> int:
        rows = self.rows(progress)
        if not output_format(path).startswith("json"):
            rows = ([*row[:-3], label_cell(row[-3]), *row[-2:]] for row in rows)
        return write_table(path, self.header, rows)
