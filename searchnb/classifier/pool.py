"""The calls on a collection's pool. Each that writes is one commit, which `undo` takes back."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from searchnb.classifier.base import Path, absolute, valid_source
from searchnb.classifier.writing import Labels
from searchnb.collection.pool import PoolState
from searchnb.collection.pooling import Pooled, add_rows, drop_texts
from searchnb.documents import each_valid, valid_labels, valid_name, valid_text
from searchnb.errors import InputError
from searchnb.evaluation.estimate import Estimate, estimate
from searchnb.files.options import ReadOptions
from searchnb.labelling import recording, sheets, sources
from searchnb.labelling.asking import next_texts
from searchnb.labelling.marks import Mark, marks
from searchnb.labelling.recording import Labelled
from searchnb.labelling.searching import Found, Query, matching
from searchnb.labelling.tables import PoolTable
from searchnb.labelling.texts import (
    PoolStatus,
    PoolText,
    Progress,
    described,
    locate,
    model_of,
    status,
    valid_count,
)
from searchnb.scoring.cache import ScorerCache
from searchnb.scoring.scorer import Scorer

Ids = str | Iterable[str]


def _source_name(source: Any, note: str | None) -> str | None:
    if note is not None or not sources.is_file(source):
        return valid_source(note)
    if not isinstance(source, str | os.PathLike):
        return str(source.name)
    return absolute(source) if os.path.exists(source) else os.fspath(source)


class Pool:
    """A collection's texts to label, as `Classifier.pool` gives them. Equal texts count as one.

    A `progress` is called with how much is done, and of how much if that is known. If it raises,
    the work stops and nothing is changed. The examples on its calls start from this one:

    >>> pool = clf.pool
    >>> pool.add(["银行再次降息", "男篮晋级八强", "台风明天登陆", "台风明天登陆"]).added
    4
    """

    def __init__(self, scorers: ScorerCache) -> None:
        self._scorers, self._collection = scorers, scorers.collection

    @contextmanager
    def _reading(self) -> Iterator[PoolState]:
        with self._collection.reading() as snapshot:
            yield PoolState.of(snapshot)

    def _model(self, pool: PoolState) -> Scorer | None:
        return model_of(self._scorers, pool.snapshot)

    def add(
        self,
        source: Any,
        options: ReadOptions | None = None,
        *,
        note: str | None = None,
        progress: Progress | None = None,
    ) -> Pooled:
        """Add rows, all or none. One that an earlier commit added, cell for cell, is a repeat.

        Args:
            source: A file or a folder; a pandas, polars or Arrow table, or dicts; or else texts,
                or pairs of a text and a dict of its other columns.
            options: How to read a file or a table.
            note: For the history. By default, the file's path.
            progress: Is told of the rows that were read.

        >>> pool.add(["台风明天登陆", ("股市收涨", {"编号": 7}), " "])
        Pooled(commit=3, added=1, repeated=1, blank=1)
        """
        with self._collection.writing("pool", _source_name(source, note)) as transaction:
            result = add_rows(transaction, sources.records(source, options, progress))
        result.commit = transaction.commit
        return result

    def remove(self, ids: Ids) -> int:
        """Take texts out of the pool. Their documents stay. Returns how many rows they had.

        Args:
            ids: An id, or a list of them.

        >>> pool.remove([text.id for text in pool.search("台风").texts])
        2
        """
        with self._collection.writing("unpool") as transaction:
            pool = PoolState.of(transaction.base)
            return drop_texts(transaction, pool, locate(pool, ids, strict=False))

    def clear(self) -> int:
        """Take every text out of the pool. The documents stay. Returns how many rows it had.

        >>> pool.clear(), pool.status().texts
        (4, 0)
        """
        with self._collection.writing("unpool") as transaction:
            return drop_texts(transaction, PoolState.of(transaction.base), None)

    def name_classes(self, labels: Iterable[str]) -> bool:
        """Name classes before they have documents. Returns False if all were named already.

        Args:
            labels: In the order in which they are to be offered.

        >>> pool.name_classes(["天气", "财经"]), pool.status().classes
        (True, {'天气': 0, '财经': 2, '体育': 2})
        """
        from searchnb.collection.configuring import name_classes

        names = list(each_valid(lambda label: valid_name(label, "label"), labels))
        with self._collection.writing("configure") as transaction:
            name_classes(transaction, names)
        return transaction.committed

    def status(self) -> PoolStatus:
        """How many texts are labelled, skipped and waiting, and the classes to choose from.

        >>> pool.status().rows, pool.status().waiting
        (4, 3)
        """
        with self._reading() as pool:
            return status(pool)

    def next(self, count: int = 1, *, exclude: Ids = (), at_random: bool = False) -> list[PoolText]:
        """The texts to label next. Skipped ones come back when no other waits.

        Args:
            count: At most this many.
            exclude: The ids of texts not to give.
            at_random: Give only random draws, which narrow the estimate.

        >>> sorted((text.text, text.copies) for text in pool.next(5))
        [('台风明天登陆', 2), ('男篮晋级八强', 1), ('银行再次降息', 1)]
        """
        with self._reading() as pool:
            model, excluded = self._model(pool), locate(pool, exclude, strict=False)
            positions, reasons = next_texts(
                pool, model, valid_count("count", count), excluded, bool(at_random)
            )
            texts = described(pool, model, positions)
        for text, reason in zip(texts, reasons, strict=True):
            text.reason = reason
        return texts

    def get(self, ids: Ids) -> list[PoolText]:
        """Texts as they stand now.

        Args:
            ids: An id, or a list of them. An unknown one is an error.

        >>> pool.get(pool.search("银行").texts[0].id)[0].suggestion
        ['财经']
        """
        with self._reading() as pool:
            return described(pool, self._model(pool), locate(pool, ids))

    def marks(self, text: str, labels: Iterable[str]) -> dict[str, list[Mark]]:
        """For each class, the words that speak for it: their start, end and strength up to 1.

        Args:
            text: Any text.
            labels: The classes. One without documents has no words.

        >>> [mark[:2] for mark in pool.marks("晋级之后降息", ["体育"])["体育"]]
        [(0, 2)]
        """
        names = list(each_valid(lambda label: valid_name(label, "label"), labels))
        with self._reading() as pool:
            return marks(self._model(pool), valid_text(text), names)

    def label(
        self, ids: Ids, label: Labels, *, replace: bool = False, source: str | None = None
    ) -> Labelled:
        """Make documents of texts. One that has a label keeps it, so a retry does no harm.

        Args:
            ids: An id, or a list of them. An unknown one is an error.
            label: A label, or a list of them. A new one makes a class, and `[]` means no class.
            replace: Relabel the texts that have another label.
            source: A note for the history.

        >>> (text,) = pool.search("台风").texts
        >>> pool.label(text.id, "天气").labelled, pool.label(text.id, "体育").already
        (1, 1)
        """
        listed = each_valid(str, [ids] if isinstance(ids, str) else ids)
        labels = dict.fromkeys(listed, valid_labels(label))
        return self.label_many(labels, replace=replace, source=source)

    def label_many(
        self, labels: Mapping[str, Labels], *, replace: bool = False, source: str | None = None
    ) -> Labelled:
        """As `label`, with a label of its own for each text.

        Args:
            labels: By id.
            replace: As for `label`.
            source: A note for the history.

        >>> pool.label_many({text.id: text.suggestion for text in pool.next(3)}).labelled
        3
        """
        if not isinstance(labels, Mapping):
            raise InputError("expected a dict from ids to labels")
        values = list(map(valid_labels, labels.values()))
        with self._collection.writing("label", valid_source(source)) as transaction:
            positions = locate(PoolState.of(transaction.base), labels).tolist()
            wanted = dict(zip(positions, values, strict=True))
            result = recording.label(transaction, self._scorers, wanted, replace=replace)
        return result.finished(transaction)

    def skip(self, ids: Ids) -> Labelled:
        """Put texts off until no other waits.

        Args:
            ids: An id, or a list of them.

        >>> _ = pool.skip(pool.next()[0].id)
        >>> [text.state for text in pool.next(3)]
        ['waiting', 'waiting', 'skipped']
        """
        with self._collection.writing("skip") as transaction:
            result = recording.skip(transaction, locate(PoolState.of(transaction.base), ids))
        return result.finished(transaction)

    def search(
        self,
        query: str = "",
        *,
        state: str | None = None,
        limit: int = 50,
        offset: int = 0,
        progress: Progress | None = None,
    ) -> Found:
        """The texts that match, in the order in which they came.

        Args:
            query: Words that must all occur, with `OR`, `NOT`, brackets, `"a phrase"` and
                `prefix*`. Chinese matches anywhere in a text. An empty query matches all.
            state: Only those that are `waiting`, `skipped`, `labelled` or `unlabelled`.
            limit: At most this many.
            offset: After this many.
            progress: Is told of the texts that were searched.

        >>> [(text.text, text.highlights) for text in pool.search("降息 OR 加息").texts]
        [('银行再次降息', [(4, 6)])]
        """
        parsed, start = Query(valid_text(query)), valid_count("offset", offset, 0)
        page = slice(start, start + valid_count("limit", limit, 0))
        with self._reading() as pool:
            positions = matching(pool, parsed, state, progress)
            texts = described(pool, self._model(pool), positions[page])
            for text in texts:
                text.highlights = parsed.highlights(text.text)
            unlabelled = int((~pool.labelled[positions]).sum())
            return Found(pool.snapshot.manifest.commit, len(positions), unlabelled, texts)

    def label_found(
        self,
        query: str,
        label: Labels,
        *,
        state: str | None = None,
        exclude: Ids = (),
        replace: bool = False,
        source: str | None = None,
        progress: Progress | None = None,
    ) -> Labelled:
        """Label the whole result of a search.

        Args:
            query: As for `search`.
            label: As for `label`.
            state: As for `search`.
            exclude: The ids of texts to leave out.
            replace: As for `label`.
            source: A note for the history. By default, the query.
            progress: Is told of the texts that were searched, and then of those labelled.

        >>> pool.label_found("台风 OR 暴雨", "天气").labelled
        1
        """
        parsed, value = Query(valid_text(query)), valid_labels(label)
        with self._collection.writing("label", valid_source(source) or query) as transaction:
            pool = PoolState.of(transaction.base)
            excluded = set(locate(pool, exclude, strict=False).tolist())
            found = matching(pool, parsed, state, progress).tolist()
            wanted = {at: value for at in found if at not in excluded}
            result = recording.label(
                transaction, self._scorers, wanted, replace=replace, found=True, progress=progress
            )
        return result.finished(transaction)

    def estimate(self) -> Estimate:
        """How often the model is right on the unlabelled texts, judged by the random draws.

        >>> print(pool.estimate())
        not known until 5 random texts are labelled (0 so far)
        """
        with self._reading() as pool:
            return estimate(pool)

    def rows(self, *, progress: Progress | None = None) -> Iterator[dict[str, Any]]:
        """Every row of one commit with its label, which is a `person`'s or the `model`'s.

        Args:
            progress: Is told of the rows that were given.

        >>> [(row["label"], row["labelled_by"]) for row in pool.rows()][:2]
        [('财经', 'model'), ('体育', 'model')]
        """
        with self._reading() as pool:
            table = PoolTable(pool, self._model(pool))
            yield from (dict(zip(table.header, row, strict=True)) for row in table.rows(progress))

    def write(self, path: Path, *, progress: Progress | None = None) -> int:
        """Write `rows` to a file. Returns how many.

        Args:
            path: Its ending names the format: csv, tsv, xlsx, jsonl, json or parquet.
            progress: As for `rows`.

        >>> pool.write("answers.csv")
        4
        """
        with self._reading() as pool:
            return PoolTable(pool, self._model(pool)).write(absolute(path), progress)

    def write_sheet(self, path: Path, count: int = 100, *, at_random: bool = False) -> int:
        """Write the next texts for a person to label in a spreadsheet. Returns how many.

        Args:
            path: An xlsx file gets a drop-down of the classes. Other tables will do too.
            count: At most this many.
            at_random: As for `next`.

        >>> pool.write_sheet("todo.xlsx")
        3
        """
        texts = self.next(count, at_random=at_random)
        with self._reading() as pool:
            sheets.write_sheet(pool, absolute(path), texts)
        return len(texts)

    def read_sheet(self, source: Any) -> Labelled:
        """Learn the rows of a sheet that a person filled in. What was corrected since stays so.

        Args:
            source: A file that `write_sheet` wrote.

        >>> _ = pool.write_sheet("todo.xlsx")
        >>> pool.read_sheet("todo.xlsx").labelled
        0
        """
        with self._collection.writing("label", _source_name(source, None)) as transaction:
            wanted, outdated = sheets.read_sheet(PoolState.of(transaction.base), source)
            result = recording.label(transaction, self._scorers, wanted, replace=True)
        result.already += outdated
        return result.finished(transaction)
