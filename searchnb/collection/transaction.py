"""One commit in the making: the documents that come and go, and the journal's account of them."""

import time
from collections.abc import Iterable
from typing import Any

import numpy as np

from searchnb.collection.draft import Draft
from searchnb.collection.tables import needed_attachments
from searchnb.documents import Document
from searchnb.store.configuration import Configuration
from searchnb.store.journal import (
    ABSENT,
    LIVE,
    NO_FILE,
    REMOVED,
    Event,
    Journal,
    Volume,
    as_events,
)
from searchnb.store.manifest import Fit, Manifest


class Transaction:
    """The rules of each kind of write are elsewhere. They all end in `place` and `displace`."""

    def __init__(self, draft: Draft, action: str, source: str | None) -> None:
        self.draft, self.base = draft, draft.base
        self.action, self.source = action, source
        self.number = self.base.manifest.commit + 1
        self.events: dict[int, Event] = {}  # by content
        self.undoes: int | None = None
        self.forced = False  # commit even if no document and no setting changed
        self.committed = False
        self.pooled = 0  # rows that come into the pool; negative if they leave
        self.notes: dict[str, Any] = {}  # of the kinds that `pool.py` names
        self.added = self.removed = 0  # set by `finish`
        self._fit, self._compacting = self.base.manifest.fit, False
        self._placed: dict[int, bool] = {}  # content: whether the document is a corrected one
        self._displaced: dict[int, Document] = {}  # committed documents, by content
        self._files: dict[str, int] = {}

    @property
    def commit(self) -> int:
        """The number of the commit that holds the outcome: the last one, if nothing changed."""
        return self.number if self.committed else self.number - 1

    def event(
        self, subject: int, content: int, state: int, origin: int = 0, file: int = NO_FILE
    ) -> Event:
        return Event(subject, content, self.number, self.number, origin, file, state)

    def file_number(self, name: str) -> int:
        return self._files.setdefault(name, len(self._files))

    def file(self, event: Event) -> str | None:
        """The name that `event.file` stands for, also if the event is this commit's."""
        if event.origin == self.number and event.file != NO_FILE:
            return list(self._files)[event.file]
        return self.base.journal.file(event)

    # Documents

    def place(self, document: Document, event: Event) -> None:
        """Put a document in. No document with its key may be there."""
        self.draft.add(document, event.content if document.id is None else event.subject)
        self._placed[event.content], self.events[event.content] = document.corrected, event

    def displace(self, document: Document, event: Event) -> None:
        """Take out a committed document, or one that was placed."""
        committed = self._placed.pop(event.content, None) is None
        key = event.content if document.id is None else event.subject
        self.draft.delete(document, key, committed=committed)
        if committed:
            self._displaced[event.content] = document
        self.events[event.content] = event

    def holds(self, content: int) -> bool:
        """Whether this transaction has placed that version."""
        return content in self._placed

    def adopt_removals(self, other: Journal) -> None:
        """Take over the removals of versions that this collection has no view on."""
        theirs, ours = other.states(), Journal(self.base.stored_volumes).states()
        known = ours["content"][ours["state"] != ABSENT]
        new = theirs[(theirs["state"] == REMOVED) & ~np.isin(theirs["content"], known)]
        for event in as_events(new):
            if event.content not in self.events:
                self.events[event.content] = self.event(event.subject, event.content, REMOVED)
                self.forced = True

    def reconcile(self, documents: Iterable[Document]) -> None:
        """Make the journal say that just these documents are live. Their origin is not known."""
        states = Journal(self.base.stored_volumes).states()
        missing = {e.content: e for e in as_events(states[states["state"] == LIVE])}
        for document in documents:
            if missing.pop(content := document.content, None) is None:
                self.events[content] = self.event(document.subject, content, LIVE)
        for event in missing.values():
            self.events[event.content] = self.event(event.subject, event.content, ABSENT)
        self.removed, self.forced = len(missing), True

    # Settings and upkeep

    def configure(self, configuration: Configuration) -> None:
        """It goes before any change to the documents."""
        self.draft.configure(configuration)
        if configuration != self.base.configuration:
            self._fit = None

    def refit(self, fit: Fit | None = None) -> None:
        """Have the default method fitted again, or take a fit that was made beforehand."""
        self._fit, self.forced = fit, True

    def rewrite(self, documents: Iterable[Document]) -> None:
        """Write every index and table afresh from these documents."""
        self.draft.start_afresh(documents)
        self.refit()

    def compact(self) -> None:
        """Rewrite everything, and keep no removed text."""
        self.rewrite(self.base.documents())
        self._compacting, attachments = True, self.draft.files.attachments
        for name in attachments.keys() - needed_attachments(self.draft.configuration):
            del attachments[name]

    def _changed_settings(self) -> dict[str, tuple[Any, Any]]:
        if self.draft.configuration == self.base.configuration:
            return {}
        old, new = self.base.configuration.as_dict(), self.draft.configuration.as_dict()
        return {name: (old[name], new[name]) for name in new if old[name] != new[name]}

    def finish(self) -> Manifest | None:
        """Write and sync the new files, and return the manifest; None if there is nothing to do."""
        gone = {c: d for c, d in self._displaced.items() if self._placed.get(c) != d.corrected}
        self.added = len(self._placed) - (len(self._displaced) - len(gone))
        self.removed += len(gone)
        settings, files = self._changed_settings(), self.draft.files
        if not (self.added or gone or settings or self.forced):
            return None
        manifest = self.draft.finish()
        summary = {
            "time": round(time.time(), 3),
            "action": self.action,
            "source": self.source,
            "added": self.added,
            "removed": self.removed,
            "pooled": self.pooled,
            "settings": list(settings),
            "undoes": self.undoes,
        }
        documents = [(c, *d, d.corrected) for c, d in gone.items()]
        undo = {"documents": documents, "settings": settings, "notes": self.notes}
        parts = [
            {name: value for name, value in summary.items() if value},
            list(self._files),
            {name: value for name, value in undo.items() if value},
        ]
        volume = Volume.of(self.number, self.events.values(), parts)
        journal = files.write_journal(volume, erase_texts=self._compacting)
        files.sync()
        return manifest._replace(
            fit=self._fit,
            journal=journal,
            attachments=files.attachments,
            serial=files.serial,
            changes=manifest.changes + self.added + self.removed,
            commit=self.number,
            compacted=self.number if self._compacting else manifest.compacted,
        )
