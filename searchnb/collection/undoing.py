"""Undo: a new commit that gives each version of a document the state it had before an old one."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any, NamedTuple

from searchnb.collection.collection import Collection
from searchnb.collection.history import Commit, commits, removed_by
from searchnb.collection.snapshot import Snapshot
from searchnb.collection.transaction import Transaction
from searchnb.documents import Document
from searchnb.errors import DamageError, InputError
from searchnb.store.configuration import Configuration
from searchnb.store.journal import ABSENT, LIVE, NO_FILE, UNDO, Event


@dataclass
class Undone:
    """What an undo did. Documents and settings that a later commit touched are left alone."""

    commit: int  # the number of the undo itself
    undoes: int
    added: int = 0
    removed: int = 0
    settings: list[str] = field(default_factory=list)
    left_alone: int = 0  # documents
    settings_left_alone: list[str] = field(default_factory=list)
    pooled: int = 0  # rows that came back into the pool; negative if they left

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


class _Step(NamedTuple):
    """One version's state after the old commit, and before it."""

    after: Event
    before: Event

    @property
    def arrived(self) -> bool:
        return self.after.state == LIVE != self.before.state

    @property
    def left(self) -> bool:
        return self.before.state == LIVE != self.after.state


def _target(snapshot: Snapshot, number: int | None) -> Commit:
    if number is not None and (isinstance(number, bool) or not hasattr(number, "__index__")):
        raise InputError(f"a commit goes by its number, not by {number!r:.40}")
    for commit in commits(snapshot):
        if commit.number == number or (number is None and not commit.upkeep):
            if commit.undoable:
                return commit
            why = f"a {commit.action}" if commit.upkeep else "from before the last compaction"
            raise InputError(f"commit {commit.number} cannot be undone: it is {why}")
    raise InputError("there is nothing to undo" if number is None else f"no commit {number}")


def _previous(past: list[Event], commit: int) -> Event:
    earlier = [event for event in past if event.commit < commit]
    subject, content = past[-1][:2]
    return (
        earlier[-1]._replace(subject=subject)
        if earlier
        else Event(subject, content, 0, 0, 0, NO_FILE, ABSENT)
    )


def _step(after: Event, pasts: dict[int, list[Event]], is_undone: Callable[[int], bool]) -> _Step:
    """If the commit only repeated a document whose addition has been undone since, it goes now."""
    past = pasts[after.content]
    before = _previous(past, after.commit)
    if after.state == LIVE and after.author == after.commit:
        while before.state == LIVE and is_undone(before.author):
            if sum(events[-1].author == before.author for events in pasts.values()):
                break  # that commit replaced another version, which its undo had to leave out
            before = _previous(past, before.author)
    return _Step(after, before)


def _free_steps(
    steps: list[_Step], pasts: dict[int, list[Event]], gone: dict[int, Document], several: bool
) -> list[_Step]:
    """Those steps of one subject that no later commit is in the way of."""
    number, own = steps[0].after.commit, {step.after.content for step in steps}
    others = (past[-1] for content, past in pasts.items() if content not in own)
    taken = any(event.state == LIVE or event.author > number for event in others)

    def is_free(step: _Step) -> bool:
        if pasts[step.after.content][-1].author != step.after.author:
            return False
        if not step.left:
            return True
        document = gone.get(step.after.content)
        if document is None or (len(document.labels) > 1 and not several):
            return False
        return not (taken and (several or document.id is not None))

    free = list(filter(is_free, steps))
    if len(free) < len(steps) and any(s.arrived for s in steps) and any(s.left for s in steps):
        return []  # half a relabelling would double the document or lose it
    return free


def _plan(
    snapshot: Snapshot, number: int, gone: dict[int, Document], several: bool
) -> tuple[list[_Step], int]:
    """The steps to take back, and how many documents must be left alone."""
    events = snapshot.journal.of_commit(number)
    subjects = {event.content: event.subject for event in events}
    pasts: dict[int, dict[int, list[Event]]] = defaultdict(lambda: defaultdict(list))
    for event in snapshot.journal.about([*subjects.values(), *subjects]):
        pasts[subjects.get(event.content, event.subject)][event.content].append(event)
    undone = cache(lambda: {commit.number for commit in commits(snapshot) if commit.undone_by})
    by_subject: dict[int, list[_Step]] = defaultdict(list)
    for event in events:
        by_subject[event.subject].append(
            _step(event, pasts[event.subject], lambda n: n in undone())
        )
    plan, left_alone = [], 0
    for subject, steps in by_subject.items():
        free = _free_steps(steps, pasts[subject], gone, several)
        plan += free
        if len(free) < len(steps):
            stuck = [step for step in steps if step not in free]
            left_alone += max(sum(s.arrived for s in stuck), sum(s.left for s in stuck))
    return plan, left_alone


def _restore_settings(transaction: Transaction, result: Undone) -> Configuration:
    base = transaction.base
    settings = base.configuration.as_json()
    changed = (base.journal.part(result.undoes, UNDO) or {}).get("settings", {})
    for name, (old, new) in changed.items():
        if settings.get(name) == new:
            settings[name] = old
            result.settings.append(name)
        else:
            result.settings_left_alone.append(name)
    return Configuration.from_dict(settings)


def _switchable(base: Snapshot, plan: list[_Step], to_several: bool) -> bool:
    """Whether the documents, after these steps, fit the other kind of collection."""
    leaving = {step.after.content for step in plan if step.arrived}
    staying = [document for document in base.documents() if document.content not in leaving]
    if not to_several:
        return all(len(document.labels) < 2 for document in staying)
    return len({document.subject for document in staying}) == len(staying)


def undo(collection: Collection, number: int | None, source: str | None) -> Undone:
    with collection.writing("undo", source) as transaction:
        return undo_in(transaction, number)


def undo_in(transaction: Transaction, number: int | None) -> Undone:
    """As `undo`, within an open transaction that does nothing else."""
    base, commit = transaction.base, _target(transaction.base, number)
    result = Undone(transaction.number, commit.number)
    configuration = _restore_settings(transaction, result)
    several, gone = configuration.multi_label, removed_by(base, commit.number)
    plan, result.left_alone = _plan(base, commit.number, gone, several)
    if several != base.configuration.multi_label and not _switchable(base, plan, several):
        configuration = configuration._replace(multi_label=not several)
        result.settings.remove("multi_label")
        result.settings_left_alone.append("multi_label")
        result.left_alone += sum(step.arrived for step in plan)
        plan = []
    if commit.undone_by and not plan and not result.settings:
        raise InputError(f"commit {commit.number} was undone already, by {commit.undone_by}")
    transaction.undoes, transaction.forced = commit.number, True
    transaction.pooled = result.pooled = 0 if commit.undone_by else -commit.pooled
    transaction.configure(configuration)
    result.added, result.removed = _take_back(transaction, plan, gone)
    return result


def _take_back(
    transaction: Transaction, plan: list[_Step], gone: dict[int, Document]
) -> tuple[int, int]:
    """Returns how many documents it put back, and how many it took out."""

    def restored(step: _Step) -> Event:
        return step.before._replace(commit=transaction.number)

    # A version that stayed, and is among the removed too, only gained or lost its correction.
    leaving = [s for s in plan if s.arrived or (s.after.state == LIVE and s.after.content in gone)]
    found = transaction.base.find([key for step in leaving for key in step.after[:2]])
    for step in leaving:
        if not (document := found.get(step.after.content) or found.get(step.after.subject)):
            raise DamageError("the journal lists a document that the indexes lack")
        transaction.displace(document, restored(step))
    added = 0
    for step in plan:
        if step.before.state == LIVE and step.after.content in gone:
            transaction.place(gone[step.after.content], restored(step))
            added += 1
        else:
            transaction.events[step.after.content] = restored(step)
    return added, len(leaving)
