"""Reads the journal for people: the commits, one document's story, and where a document is from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from searchnb.collection.snapshot import Snapshot
from searchnb.documents import CorrectedDocument, Document, handle_key, id_key, valid_labels
from searchnb.errors import DamageError, InputError
from searchnb.store.journal import LIVE, SUMMARY, UNDO, Event

_UPKEEP = ("refit", "tidy", "compact", "repair", "migrate", "rebuild")  # they change no one's work


@dataclass(frozen=True)
class Commit:
    """One write. A relabelled or replaced document counts as one removed and one added."""

    number: int
    time: datetime
    action: str
    source: str | None = None  # the files that were read, or the caller's note
    added: int = 0
    removed: int = 0
    settings: list[str] = field(default_factory=list)  # the names of those that it changed
    pooled: int = 0  # rows that came into the pool; negative if they left
    undoes: int | None = None
    undone_by: int | None = None
    undoable: bool = True  # not if it was upkeep, or if what it removed has left the disk
    # In one document's story: its versions before and after. None stands for an erased one.
    before: list[Document | None] = field(default_factory=list)
    after: list[Document | None] = field(default_factory=list)

    @property
    def upkeep(self) -> bool:
        """Whether it left the documents and the settings as they were meant to be."""
        return self.action in _UPKEEP

    def as_dict(self) -> dict[str, Any]:
        content = {**asdict(replace(self, before=[], after=[])), "time": time_text(self.time)}
        for name in ("before", "after"):
            content[name] = [document and document._asdict() for document in getattr(self, name)]
        return content


class Origin(NamedTuple):
    """Where a document's text came from, and when. Neither is known for one from format 1."""

    source: str | None = None
    time: datetime | None = None


def time_text(time: datetime | None) -> str | None:
    return time.isoformat(timespec="milliseconds") if time else None


def _commit(snapshot: Snapshot, number: int) -> Commit | None:
    if not (summary := snapshot.journal.part(number, SUMMARY)):
        return None
    try:
        time = datetime.fromtimestamp(summary["time"], UTC)
        commit = Commit(number, **{**summary, "time": time})
    except TypeError, KeyError, ValueError, OverflowError, OSError:
        raise DamageError("the journal cannot be read") from None
    took = bool(commit.removed or commit.settings) or commit.pooled < 0
    erased = took and number <= snapshot.manifest.compacted
    return replace(commit, undoable=False) if commit.upkeep or erased else commit


def commits(snapshot: Snapshot) -> Iterator[Commit]:
    """Newest first."""
    undone_by: dict[int, int] = {}
    for number in snapshot.journal.numbers():
        if commit := _commit(snapshot, number):
            if number in undone_by:
                commit = replace(commit, undone_by=undone_by[number])
            elif commit.undoes:
                undone_by.setdefault(commit.undoes, number)
            yield commit


def removed_by(snapshot: Snapshot, number: int) -> dict[int, Document]:
    """The documents that a commit took out, by content, unless they have been erased."""
    try:
        return {
            content: (CorrectedDocument if corrected else Document)(
                valid_labels(label), str(text), id and str(id)
            )
            for content, label, text, id, corrected in (
                snapshot.journal.part(number, UNDO) or {}
            ).get("documents", ())
        }
    except TypeError, ValueError, AttributeError:
        raise DamageError("the journal cannot be read") from None


def story(snapshot: Snapshot, id: str) -> Iterator[Commit]:
    """The commits that touched a document, which may be gone by now. Newest first."""
    journal, key = snapshot.journal, handle_key(id)
    events = journal.about([id_key(id)])
    if not events and key is not None:
        events = journal.about([journal.subjects_of([key]).get(key, key)])
    if not events:
        if snapshot.find([id_key(id), key or 0]):
            return
        raise InputError(f"the collection has never had a document with id {id!r}")
    live = snapshot.find([events[0].subject, *(event.content for event in events)])
    versions = {document.content: document for document in live.values()}
    before: dict[int, list[int]] = defaultdict(list)
    after: dict[int, list[int]] = defaultdict(list)
    held: set[int] = set()
    for event in events:
        if event.content in held:
            before[event.commit].append(event.content)
            held.remove(event.content)
        if event.state == LIVE:
            after[event.commit].append(event.content)
            held.add(event.content)
    for number in before:
        versions = {**removed_by(snapshot, number), **versions}
    for commit in commits(snapshot):
        if commit.number < events[0].commit:
            return
        if commit.number in before or commit.number in after:
            old, new = (
                [*map(versions.get, side.get(commit.number, ()))] for side in (before, after)
            )
            yield replace(commit, before=old, after=new)


def origins(snapshot: Snapshot, documents: Sequence[Document]) -> list[Origin]:
    """Of live documents."""
    latest = snapshot.journal.latest([document.subject for document in documents])
    known: dict[int, Commit | None] = {}

    def origin(event: Event | None) -> Origin:
        if event is None:
            return Origin()
        if event.origin not in known:
            known[event.origin] = _commit(snapshot, event.origin)
        commit = known[event.origin]
        return (
            Origin(snapshot.journal.file(event) or commit.source, commit.time)
            if commit
            else Origin()
        )

    return [origin(latest.get(document.content)) for document in documents]
