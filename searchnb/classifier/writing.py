"""The calls that change documents. Each is one commit, and `source` is a note for its history."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from searchnb.classifier.base import Base, Path, valid_source
from searchnb.collection import editing
from searchnb.collection.adding import Adder, Row, Summary
from searchnb.collection.editing import Change
from searchnb.collection.pooling import noting_chosen
from searchnb.documents import Document, each_valid, valid_document, valid_name
from searchnb.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from searchnb.files.options import Columns

Labels = str | Sequence[str]  # a label, or a list of none or several
Rows = Any  # (label, text) or (label, text, id) rows, dicts, a table, or a `Reader`


def documents_of(rows: Any, multi_label: bool = False, **columns: Any) -> Iterator[Document]:
    """Checked as they are read. A table or dicts are read by their names, as a file is."""
    first = rows[0] if isinstance(rows, list) and rows else None
    if isinstance(first, tuple) and not _any_given(columns):  # spares `add` the readers' import
        return each_valid(valid_document, rows)
    from searchnb.files.tables import documents_in

    return documents_in(_told(rows, multi_label), multi_label=multi_label, **columns)


def _any_given(columns: dict[str, Any]) -> bool:
    return any(value is not None for value in columns.values())


def _told(rows: Any, multi_label: bool) -> Any:
    """A `Reader` takes several labels if the collection does."""
    if multi_label and hasattr(rows, "with_files") and hasattr(rows, "options"):
        rows.options = replace(rows.options, multi_label=True)
    return rows


def _source_of(rows: Any, note: str | None) -> str | None:
    """The caller's note, or else the paths of a `Reader`."""
    if note is not None or not hasattr(rows, "with_files"):
        return valid_source(note)
    return ", ".join(os.path.abspath(p) if os.path.exists(p) else p for p in rows.paths)


def _with_files(rows: Any, source: str | None, multi_label: bool, **columns: Any) -> Iterator[Row]:
    """Paths are made absolute, so that a file is recognised from any working folder."""
    if not hasattr(rows, "with_files") or _any_given(columns):
        return ((document, source) for document in documents_of(rows, multi_label, **columns))
    on_disk = tuple(path for path in rows.paths if os.path.exists(path))
    name = lru_cache(1)(lambda file: os.path.abspath(file) if file.startswith(on_disk) else file)
    return ((document, name(file)) for document, file in _told(rows, multi_label).with_files())


class Writing(Base):
    def add(
        self, label: Labels, text: str, *, id: str | None = None, source: str | None = None
    ) -> bool:
        """Add a document. Returns False if it was there already.

        Args:
            label: Its label, or a list of them. A new one makes a class, and `[]` means no class.
            text: Its text.
            id: Its id. It replaces the document that has this id or handle, if there is one.
            source: A note for the history.

        >>> clf.add("天气", "台风明天登陆"), clf.add("天气", "台风明天登陆")
        (True, False)
        """
        document = valid_document((label, text, id))
        if not document.text.strip():
            raise InputError("the text is empty")
        return not self.add_many([document], source=source).repeated

    def add_many(
        self,
        rows: Rows,
        *,
        skip_removed: bool = False,
        executor: Executor | None = None,
        source: str | None = None,
        label_column: Columns = None,
        text_column: Columns = None,
        id_column: str | int | None = None,
        label_separator: str | None = None,
    ) -> Summary:
        """Add documents, all or none.

        Args:
            rows: `(label, text)` or `(label, text, id)` rows, a `Reader`, or a pandas, polars or
                Arrow table or dicts, which are read by their names, as a file is.
            skip_removed: Leave out what was removed, relabelled or replaced earlier.
            executor: Segment and count on its workers.
            source: A note for the history. By default, the paths of a `Reader`.
            label_column: A table's column of labels, or several.
            text_column: Its column of texts, or several, which are joined.
            id_column: Its column of ids. By default, one named `id` in third place.
            label_separator: What stands between the labels in one of its cells.

        >>> clf.add_many([{"组": "天气", "句": "冷空气南下"}], label_column="组").added
        1
        >>> _ = clf.remove_class("天气")
        >>> summary = clf.add_many([("天气", "台风明天登陆"), ("体育", "女排连赢三局晋级决赛")])
        >>> summary.added, summary.repeated, summary.new_classes
        (1, 1, ['天气'])
        """
        action, source = "index" if skip_removed else "add", _source_of(rows, source)
        with self._collection.writing(action, source, executor) as transaction:
            adder = Adder(transaction, importing=skip_removed)
            found = _with_files(
                rows,
                source,
                transaction.base.configuration.multi_label,
                label_column=label_column,
                text_column=text_column,
                id_column=id_column,
                label_separator=label_separator,
            )
            adder.add(noting_chosen(transaction, found, self._suggested))
        return adder.finished()

    def _change(self, changes: list[Change], source: str | None, *, strict: bool = False) -> int:
        return editing.change(self._collection, changes, valid_source(source), strict=strict).found

    def remove(
        self,
        label: Labels | None = None,
        text: str | None = None,
        *,
        id: str | None = None,
        source: str | None = None,
    ) -> int:
        """Remove a document. Returns how many were found: 0 if none.

        Args:
            label: With `text`, names the document.
            text: Its text.
            id: Its id or handle, in place of both.
            source: A note for the history.

        >>> clf.remove("体育", "女排连赢三局晋级决赛"), clf.remove(id="none such")
        (1, 0)
        """
        return self._change([Change.of(label, text, id, None)], source)

    def remove_many(self, rows: Rows, *, source: str | None = None) -> int:
        """Remove the documents that these rows name, in one commit. Returns how many were found.

        Args:
            rows: As for `add_many`. A row with an id goes by that, and else by label and text.
            source: A note for the history. By default, the paths of a `Reader`.

        >>> clf.remove_many([("体育", "女排连赢三局晋级决赛"), ("体育", "从未出现")])
        1
        """
        documents = documents_of(rows, self._collection.current().configuration.multi_label)
        changes = [Change(d.labels, d.text, d.id, None) for d in documents]
        return editing.change(self._collection, changes, _source_of(rows, source)).found

    def relabel(
        self,
        text: str | None = None,
        *,
        old: Labels | None = None,
        new: Labels,
        id: str | None = None,
        source: str | None = None,
    ) -> int:
        """Move a document. Its text gets the new label from then on. Returns how many were found.

        Args:
            text: With `old`, names the document.
            old: The label that it loses. It keeps any others.
            new: Its new label, or a list of them.
            id: Its id or handle, in place of `text` and `old`. Then `new` replaces all its labels.
            source: A note for the history.

        >>> clf.relabel("多家银行下调存款利率", old="财经", new="民生")
        1
        >>> clf.classify("多家银行下调存款利率").label
        '民生'
        """
        return self._change([Change.of(old, text, id, new, "relabel")], source)

    def add_label(
        self,
        label: Labels,
        text: str | None = None,
        *,
        id: str | None = None,
        source: str | None = None,
    ) -> int:
        """Give a document one more label. Returns how many documents were found.

        Args:
            label: The label, or a list of them.
            text: Names the document.
            id: Its id or handle, in place of `text`.
            source: A note for the history.

        >>> _ = clf.configure(multi_label=True)
        >>> clf.add_label("民生", "多家银行下调存款利率")
        1
        >>> clf.search("存款")[0].label
        ('民生', '财经')
        """
        return self._change([Change.of(None, text, id, label, "add")], source)

    def remove_label(
        self,
        label: Labels,
        text: str | None = None,
        *,
        id: str | None = None,
        source: str | None = None,
    ) -> int:
        """Take a label from a document, which stays even with none. Returns how many were found.

        Args:
            label: The label, or a list of them.
            text: Names the document.
            id: Its id or handle, in place of `text`.
            source: A note for the history.

        >>> clf.remove_label("财经", "多家银行下调存款利率"), clf.info()["no_class"]
        (1, 1)
        """
        return self._change([Change.of(None, text, id, label, "take")], source)

    def correct(
        self,
        changes: Mapping[str, Labels | None] | Iterable[Change],
        *,
        source: str | None = None,
    ) -> int:
        """Relabel and remove in one commit. An unknown id is an error, and nothing is changed.

        Args:
            changes: For each id or handle, the new label or labels, or None to remove.
            source: A note for the history.

        >>> clf.correct({clf.search("女排")[0].id: "排球", clf.search("央行")[0].id: None})
        2
        """
        if isinstance(changes, Mapping):
            changes = [Change.of(None, None, id, new) for id, new in changes.items()]
        listed = list(changes) if isinstance(changes, Iterable) else [changes]
        if not all(isinstance(change, Change) for change in listed):
            raise InputError("expected a dict from ids to labels")
        return self._change(listed, source, strict=True)

    def remove_class(self, label: str, *, source: str | None = None) -> int:
        """Remove a class and its documents. One with other labels too stays under those.

        Args:
            label: The class.
            source: A note for the history.

        >>> clf.remove_class("体育"), clf.labels
        (2, ['财经'])
        """
        label = valid_name(label, "label")
        return editing.move_class(self._collection, label, None, valid_source(source)).found

    def rename_class(self, old: str, new: str, *, source: str | None = None) -> int:
        """Rename a class. Returns how many documents it has.

        Args:
            old: Its label.
            new: Its new label. If that class exists, the two become one.
            source: A note for the history.

        >>> clf.rename_class("体育", "运动"), clf.labels
        (2, ['财经', '运动'])
        """
        old, new = valid_name(old, "label"), valid_name(new, "new label")
        return editing.move_class(self._collection, old, new, valid_source(source)).found

    def merge(self, *others: Base | Path, executor: Executor | None = None) -> Summary:
        """Add the documents of other collections, but none that was corrected here.

        Args:
            *others: Classifiers or paths, with the same segmenter, user words and stop words.
            executor: Segment and count on its workers.

        >>> Classifier.create("everything").merge(clf).added
        4
        """
        opened = [other if isinstance(other, Base) else Base(other) for other in others]
        return editing.merge(self._collection, [other._collection for other in opened], executor)
