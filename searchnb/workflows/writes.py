"""Commits the writes of several callers together. Each gets its own counts, or its own error.

Writes share a commit if they are of one kind, have the same source, and concern different texts
and ids. The outcome is then the same as if they had come one after another.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from searchnb.collection.adding import Adder
from searchnb.collection.building import hash_texts
from searchnb.collection.editing import Change, change_in, find_ids
from searchnb.collection.history import commits
from searchnb.collection.receipts import find_receipt, keep_receipt, key_hash
from searchnb.collection.undoing import Undone, undo_in
from searchnb.documents import Document, digest, id_key
from searchnb.errors import InputError, SearchNBError

if TYPE_CHECKING:
    from searchnb.classifier import Classifier
    from searchnb.collection.snapshot import Snapshot
    from searchnb.collection.transaction import Transaction

Reply = dict[str, Any]
Outcomes = dict[int, Reply | SearchNBError]  # by the position of the write


class Write(NamedTuple):
    """One caller's write. With a `key`, it is done at most once, however often it is sent."""

    action: Literal["add", "remove", "relabel", "undo"]
    documents: Sequence[Document] = ()  # to add
    changes: Sequence[Change] = ()
    undoes: int = 0
    source: str | None = None
    key: str | None = None

    @property
    def rows(self) -> Sequence[Document | Change]:
        return self.documents or self.changes

    @property
    def fingerprint(self) -> int:
        return digest(ascii((self.action, list(map(tuple, self.rows)), self.undoes)))


def commit_together(classifier: Classifier, writes: Sequence[Write]) -> list[Reply | SearchNBError]:
    """Each write's reply, once it is durable, or its error. They take as few commits as can be."""
    outcomes: Outcomes = {}
    while waiting := {i: write for i, write in enumerate(writes) if i not in outcomes}:
        first = next(iter(waiting.values()))
        alike = {
            position: write
            for position, write in waiting.items()
            if (write.action, write.source) == (first.action, first.source)
        }
        outcomes.update(_one_commit(classifier, alike))
    return [outcomes[position] for position in range(len(writes))]


def _one_commit(classifier: Classifier, writes: dict[int, Write]) -> Outcomes:
    """Settles at least one write. A faulty one may have left traces, so then nothing commits."""
    first, replies = next(iter(writes.values())), dict[int, Reply]()
    affected = list(writes)
    try:
        with classifier._collection.writing(first.action, first.source) as transaction:
            chosen = _independent(transaction.base, writes)
            for position in chosen:
                affected = [position]
                replies[position] = _once(transaction, writes[position])
            affected = chosen
    except SearchNBError as error:
        return dict.fromkeys(affected, error)
    return {i: {"commit": transaction.commit, **reply} for i, reply in replies.items()}


def _independent(base: Snapshot, writes: dict[int, Write]) -> list[int]:
    """The first write, and those others that can share its commit."""
    first = next(iter(writes))
    if len(writes) == 1 or writes[first].action == "undo":
        return [first]
    named = {i: write.rows for i, write in writes.items()}
    by_id = find_ids(base, {row.id for rows in named.values() for row in rows if row.id})
    chosen, taken = [], set[int]()
    for position, rows in named.items():
        ids = [row.id for row in rows if row.id]
        texts = [row.text for row in rows if row.text or not row.id]
        texts += [by_id[id].text for id in ids if id in by_id]
        concerns = {*hash_texts(base.analyzer, texts).tolist(), *map(id_key, ids)}
        if key := writes[position].key:
            concerns.add(key_hash(key))
        if taken.isdisjoint(concerns):
            chosen.append(position)
        taken |= concerns
    return chosen


def _once(transaction: Transaction, write: Write) -> Reply:
    """A reply has a `commit` here only if that is an earlier one."""
    if write.key and (found := find_receipt(transaction.base, write.key)):
        commit, (fingerprint, reply) = found
        if fingerprint != write.fingerprint:
            raise InputError(f"this key was used for another write, in commit {commit}")
        return {"commit": commit, **reply}
    reply = _apply(transaction, write)
    if write.key:
        keep_receipt(transaction, write.key, [write.fingerprint, reply])
    return reply


def _apply(transaction: Transaction, write: Write) -> Reply:
    if write.action == "undo":
        undone = _undone_already(transaction.base, write.undoes)
        return (undone or undo_in(transaction, write.undoes)).as_dict()
    if write.action != "add":
        verb = "removed" if write.action == "remove" else "relabelled"
        return {verb: change_in(transaction, write.changes)}
    known = set(transaction.draft.classes)
    adder = Adder(transaction, importing=False)
    adder.add((document, write.source) for document in write.documents)
    reply = asdict(adder.finished())
    del reply["commit"]
    reply["new_classes"] = [label for label in reply["new_classes"] if label not in known]
    return {**reply, "documents": transaction.draft.documents}


def _undone_already(base: Snapshot, number: int) -> Undone | None:
    """The undo of this commit, if there is one that stands."""
    undos = {}
    for commit in commits(base):
        if commit.undoes:
            undos[commit.number] = commit
        if commit.number <= number:
            if commit.number == number and commit.undone_by:
                undo = undos[commit.undone_by]
                return Undone(undo.number, number, undo.added, undo.removed, undo.settings)
            break
    return None
