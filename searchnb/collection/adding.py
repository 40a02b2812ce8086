"""The rules of adding: what counts as a repeat or a replacement, and which corrections stand.

An import never brings back a version of a document that the collection once held and removed,
unless an import of the very same file removed it: then that file's own row has changed back.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from searchnb.collection.draft import SEGMENT_BULK
from searchnb.collection.transaction import Transaction
from searchnb.documents import (
    NO_CLASS,
    CorrectedDocument,
    Document,
    as_label,
    batches,
    bulk,
    classes_of,
    handle_key,
    id_key,
)
from searchnb.errors import InputError
from searchnb.store.journal import LIVE, NO_FILE, REMOVED, SUMMARY, Event

Row = tuple[Document, str | None]  # a document, and the file that it is from


@dataclass
class Summary:
    """What became of the documents that were offered."""

    added: int = 0
    replaced: int = 0  # took the place of another document with their id, or gave it more labels
    repeated: int = 0  # were in the collection already
    skipped: int = 0  # were removed, relabelled or replaced earlier, and stay so
    blank: int = 0  # had no text
    new_classes: list[str] = field(default_factory=list)
    commit: int = 0  # the number of the commit that holds them


def require_one_label(document: Document) -> None:
    if len(document.labels) > 1:
        raise InputError(
            f"the text {document.text[:20]!r} has several labels "
            f"({', '.join(document.labels):.60}); see `searchnb configure --multi-label`"
        )


def _united(rows: Iterable[Row]) -> Iterator[Row]:
    """Rows with one id, or with one text and no id, as one document with all their labels."""
    united: dict[int, Row] = {}
    for document, file in rows:
        subject = document.subject
        if subject in united and united[subject][0].text.strip() == document.text.strip():
            document = document._replace(
                label=as_label(united[subject][0].labels + document.labels)
            )
        united[subject] = document, file
    yield from united.values()


class Adder:
    """Adds rows to a transaction. Only an import respects earlier corrections."""

    def __init__(self, transaction: Transaction, *, importing: bool) -> None:
        self.summary = Summary()
        self._transaction, self._importing = transaction, importing
        self._base, self._events = transaction.base, transaction.events
        self._multi_label = transaction.draft.configuration.multi_label
        # A subject has one live version if it is an id, or if documents may have several labels.
        self._placed: dict[int, tuple[str, int]] = {}  # by such a subject: a class, and the key
        self._originals: dict[int, Document] = {}  # committed versions that gave way, by subject
        self._sources: dict[int, Any] = {}

    def add(self, rows: Iterable[Row]) -> None:
        rows = _united(rows) if self._multi_label else rows
        for batch in batches(rows, lambda row: bulk(row[0]), SEGMENT_BULK):
            documents = self._without_handles([document for document, _ in batch])
            contents, subjects = [d.content for d in documents], [d.subject for d in documents]
            self._latest = self._base.journal.latest(subjects, contents)
            self._rivals = self._find_rivals(documents, subjects, contents)
            for document, (_, file), subject, content in zip(
                documents, batch, subjects, contents, strict=True
            ):
                self._add(document, file, subject, content)
            self._transaction.draft.flush()

    def finished(self) -> Summary:
        """The summary, once the transaction is over."""
        new = set(self._transaction.draft.classes) - set(self._base.classes) - {NO_CLASS}
        self.summary.new_classes, self.summary.commit = sorted(new), self._transaction.commit
        return self.summary

    def _without_handles(self, documents: list[Document]) -> list[Document]:
        """A handle names a document, so a row with one for its id takes that document's place."""
        handles = {d.id: key for d in documents if d.id and (key := handle_key(d.id)) is not None}
        if not handles:
            return documents
        found = self._base.find([*handles.values(), *map(id_key, handles)])
        past = self._base.journal.subjects_of(list(handles.values()))
        ids: dict[str | None, str | None] = {}
        for id, key in handles.items():
            if id_key(id) not in found and (key in found or key in past):
                ids[id] = found[key].id if key in found else None
        for document in documents:
            old = found.get(handles[document.id]) if document.id in ids and document.id else None
            same = old and old.content == document._replace(id=None).content
            if old and old.id is None and not same and old.content not in self._events:
                self._transaction.displace(
                    old, self._transaction.event(old.subject, old.content, REMOVED)
                )
                self._originals[document._replace(id=None).subject] = old
        return [d._replace(id=ids[d.id]) if d.id in ids else d for d in documents]

    def _find_rivals(
        self, documents: list[Document], subjects: list[int], contents: list[int]
    ) -> dict[int, Document]:
        """By subject, the committed documents that these may have to give way to, or replace."""
        live = {e.subject: e.content for e in self._latest.values() if e.state == LIVE}
        keys = [
            live[subject] if document.id is None else subject
            for document, subject, content in zip(documents, subjects, contents, strict=True)
            if subject in live and (document.id is not None or self._multi_label)
            if live[subject] != content
        ]
        return {document.subject: document for document in self._base.find(keys).values()}

    def _state(self, content: int) -> Event | None:
        return self._events.get(content) or self._latest.get(content)

    def _rival(self, subject: int) -> Document | None:
        if subject in self._placed:
            return self._transaction.draft.fetch(*self._placed[subject])
        return None if subject in self._originals else self._rivals.get(subject)

    def _stays_out(self, content: int, file: str | None) -> bool:
        known = self._state(content) if self._importing else None
        if known is None or known.state != REMOVED:
            return False
        return known.file == NO_FILE or self._transaction.file(known) != (file or "")

    def _add(self, document: Document, file: str | None, subject: int, content: int) -> None:
        if not document.text.strip():
            self.summary.blank += 1
            return
        if not self._multi_label and type(document.label) is not str:
            require_one_label(document)
        exclusive = document.id is not None or self._multi_label
        rival, offered = self._rival(subject) if exclusive else None, content
        if rival and document.id is None:
            document = rival._replace(label=as_label(rival.labels + document.labels))
            content = document.content
        known = self._state(content)
        if known and known.state == LIVE:
            self.summary.repeated += 1
            self._note_repeat(known)
        elif self._stays_out(offered, file) or self._stays_out(content, file):
            self.summary.skipped += 1
            self._take_back(subject, rival, file)
            return
        else:
            self._put(document, file, subject, content, rival)
        if offered != content and not self._state(offered):
            # It lives on within the united document, and must not come back when that goes.
            self._events[offered] = self._transaction.event(subject, offered, REMOVED)

    def _put(
        self,
        document: Document,
        file: str | None,
        subject: int,
        content: int,
        rival: Document | None,
    ) -> None:
        transaction = self._transaction
        number = transaction.file_number(file or "") if file or self._importing else NO_FILE
        if rival:
            by = (transaction.number, number) if self._importing and document.id else ()
            transaction.displace(rival, transaction.event(subject, rival.content, REMOVED, *by))
            if subject not in self._placed:
                self._originals[subject] = rival
        old = rival or self._originals.get(subject)
        if old and not self._importing and old.text.strip() == document.text.strip():
            relabelled = not set(old.labels) < set(document.labels) or not self._multi_label
            document = CorrectedDocument(*document) if relabelled else document
        event = transaction.event(subject, content, LIVE, transaction.number, number)
        self._place(document, event)
        self.summary.replaced += old is not None
        self.summary.added += old is None

    def _place(self, document: Document, event: Event) -> None:
        self._transaction.place(document, event)
        if document.id is not None or self._multi_label:
            key = event.content if document.id is None else event.subject
            self._placed[event.subject] = classes_of(document.label)[0], key

    def _take_back(self, subject: int, rival: Document | None, file: str | None) -> None:
        """A file's last row with an id is the one that counts, also if it is skipped."""
        if not rival or subject not in self._placed:
            return
        event = self._events.get(rival.content)
        if not event or (self._transaction.file(event) or None) != file:
            return
        self._transaction.displace(rival, event)
        del self._events[rival.content], self._placed[subject]
        if original := self._originals.pop(subject, None):
            self._place(original, self._latest[original.content])
            del self._events[original.content]
            self.summary.replaced -= 1
        else:
            self.summary.added -= 1
        self.summary.skipped += 1

    def _note_repeat(self, known: Event) -> None:
        """This commit holds the document too, so undoing the one that added it will leave it.

        A source that is indexed again and again is noted once.
        """
        transaction = self._transaction
        if known.commit == transaction.number:
            return
        if known.author != known.origin and transaction.source:
            if known.author not in self._sources:
                summary = self._base.journal.part(known.author, SUMMARY) or {}
                self._sources[known.author] = summary.get("source")
            if self._sources[known.author] == transaction.source:
                return
        number = transaction.number
        self._events[known.content] = known._replace(commit=number, author=number)
