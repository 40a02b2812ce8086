"""Writes that name existing documents: removing, relabelling and merging."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from typing import Literal, NamedTuple

from searchnb.collection.adding import Adder, Summary, require_one_label
from searchnb.collection.building import hash_texts
from searchnb.collection.collection import Collection
from searchnb.collection.pooling import merge_pools
from searchnb.collection.snapshot import Snapshot
from searchnb.collection.transaction import Transaction
from searchnb.counts.signatures import signatures
from searchnb.documents import (
    CorrectedDocument,
    Document,
    as_label,
    classes_of,
    handle_key,
    id_key,
    valid_labels,
    valid_name,
    valid_text,
)
from searchnb.errors import DamageError, InputError
from searchnb.store.configuration import Configuration
from searchnb.store.journal import LIVE, REMOVED

Verb = Literal["relabel", "add", "take"]
Fates = Mapping[Document, Document | None]  # what takes each document's place, if anything


class Change(NamedTuple):
    """Some documents, and what becomes of their labels. With no `new`, they are removed.

    They are named by `id`, or else by `text` and the labels in `old`. With neither an id nor
    `old`, every document with that text is meant.
    """

    old: tuple[str, ...] | None
    text: str
    id: str | None
    new: tuple[str, ...] | None
    verb: Verb = "relabel"

    @classmethod
    def of(
        cls, old: object, text: object, id: object, new: object, verb: Verb | None = None
    ) -> Change:
        """From a caller's values. With a `verb`, `new` is required."""
        target = _labels(new, "new label") if verb or new is not None else None
        if id is not None and old is None and text is None:
            return cls(None, "", valid_name(id, "id"), target, verb or "relabel")
        if id is None and text is not None and (old is not None or verb in ("add", "take")):
            named = None if old is None else _labels(old, "label")
            return cls(named, valid_text(text), None, target, verb or "relabel")
        raise InputError("name a document either by its label and text, or by its id")

    def labels_after(self, labels: Iterable[str]) -> Iterable[str]:
        new = self.new or ()
        if self.verb == "take":
            return set(labels) - set(new)
        if self.verb == "add":
            return {*labels, *new}
        return new if self.old is None else {*(set(labels) - set(self.old)), *new}

    def __str__(self) -> str:
        if self.id is not None:
            return f"with id {self.id!r}"
        where = f" in class {', '.join(self.old)!r}" if self.old else ""
        return f"{self.text[:40]!r}{where}"


class Edited(NamedTuple):
    found: int  # how many documents were named
    commit: int


def _labels(value: object, what: str) -> tuple[str, ...]:
    labels = valid_labels(value, what)
    return (labels,) if isinstance(labels, str) else labels


def find_ids(snapshot: Snapshot, ids: Iterable[str]) -> dict[str, Document]:
    """By the id that a document was given, or else by its handle."""
    options = {id: [handle_key(id) or 0, id_key(id)] for id in ids}
    found = snapshot.find([key for keys in options.values() for key in keys])
    return {id: found[key] for id, keys in options.items() for key in keys if key in found}


def _resolve(snapshot: Snapshot, changes: Sequence[Change]) -> list[list[Document]]:
    by_id = find_ids(snapshot, [change.id for change in changes if change.id is not None])
    texts: dict[str, list[str]] = defaultdict(list)
    for change in changes:
        if change.id is None:
            for label in snapshot.labels if change.old is None else classes_of(change.old)[:1]:
                texts[label].append(change.text)
    by_text: dict[str, dict[Document, None]] = defaultdict(dict)
    for label in texts.keys() & snapshot.classes.keys():
        hashes = hash_texts(snapshot.analyzer, texts[label])
        for document in snapshot.indexes.find(snapshot.classes[label], "text_hashes", hashes):
            by_text[document.text.strip()][document] = None

    def matches(change: Change) -> list[Document]:
        if change.id is not None:
            return [by_id[change.id]] if change.id in by_id else []
        wanted = set() if change.old is None else set(classes_of(change.old))
        return [d for d in by_text[change.text.strip()] if wanted <= set(classes_of(d.label))]

    return list(map(matches, changes))


def apply(transaction: Transaction, fates: Fates) -> None:
    """A document that stays keeps the origin of its text."""
    fates = {old: new for old, new in fates.items() if new != old or new.corrected != old.corrected}
    subjects = [old.subject for old in fates]
    latest, arrivals = transaction.base.journal.latest(subjects), {}
    for (old, new), subject in zip(fates.items(), subjects, strict=True):
        if (content := old.content) not in latest:
            raise DamageError("the journal lacks a document")
        transaction.displace(old, transaction.event(subject, content, REMOVED))
        if new is not None:
            if not transaction.draft.configuration.multi_label:
                require_one_label(new)
            origin = latest[content].origin, latest[content].file
            arrivals[new] = transaction.event(subject, new.content, LIVE, *origin)
    # Without an id, a document may land on one that is there already, and the two become one.
    there = [
        event.content
        for event in arrivals.values()
        if event.content in latest and latest[event.content].state == LIVE
        if event.content not in transaction.events
    ]
    for twin in transaction.base.find(there).values():
        transaction.displace(twin, transaction.event(twin.subject, twin.content, REMOVED))
    for new, event in arrivals.items():
        if not transaction.holds(event.content):
            transaction.place(new, event)


def _fate(wanted: Change, old: Document, earlier: Fates) -> Document | None:
    """Labels that are added and taken build on each other. Other changes must agree."""
    if wanted.verb == "relabel":
        label = None if wanted.new is None else as_label(wanted.labels_after(old.labels))
        if old in earlier and label != getattr(earlier[old], "label", None):
            raise InputError(f"the document {wanted} is given two different labels")
    else:
        label = as_label(wanted.labels_after((earlier.get(old) or old).labels))
    if label is None:
        return None
    return old if label == old.label else CorrectedDocument(label, old.text, old.id)


def _overruled(snapshot: Snapshot, fates: Fates) -> Fates:
    """The latest correction of a text holds, so an earlier one becomes an ordinary document."""
    corrections = snapshot.corrections()
    latest = {new.text: new.label for new in fates.values() if new and new.corrected}
    if not corrections or not latest:
        return {}
    found = signatures(snapshot.analyzer.codes(list(latest)), len(latest)).tolist()
    overruled: dict[Document, Document | None] = {}
    for (text, label), signature in zip(latest.items(), found, strict=True):
        for earlier in classes_of(corrections[signature]) if signature in corrections else ():
            hashes = hash_texts(snapshot.analyzer, [text])
            for old in snapshot.indexes.find(snapshot.classes[earlier], "text_hashes", hashes):
                if old.corrected and old.label != label:
                    overruled[old] = Document(*old)
    return overruled


def change(
    collection: Collection, changes: Sequence[Change], source: str | None, *, strict: bool = False
) -> Edited:
    """If `strict`, a document that is not found stops them all."""
    action = "remove" if all(change.new is None for change in changes) else "relabel"
    with collection.writing(action, source) as transaction:
        found = change_in(transaction, changes, strict=strict)
    return Edited(found, transaction.commit)


def change_in(transaction: Transaction, changes: Sequence[Change], *, strict: bool = False) -> int:
    """As `change`, within an open transaction. Returns how many documents were named."""
    fates: dict[Document, Document | None] = {}
    for wanted, matches in zip(changes, _resolve(transaction.base, changes), strict=True):
        if strict and not matches:
            raise InputError(f"no document {wanted}; nothing was changed")
        for old in matches:
            fates[old] = _fate(wanted, old, fates)
    apply(transaction, {**_overruled(transaction.base, fates), **fates})
    return len(fates)


def confirm(collection: Collection, ids: Sequence[str], source: str | None) -> Edited:
    """Each becomes a correction of itself. Those that were corrections already are not counted."""
    with collection.writing("confirm", source) as transaction:
        found = find_ids(transaction.base, ids)
        if unknown := [id for id in ids if id not in found]:
            raise InputError(f"no document with id {unknown[0]!r}; nothing was changed")
        fates = {old: CorrectedDocument(*old) for old in found.values() if not old.corrected}
        apply(transaction, {**_overruled(transaction.base, fates), **fates})
    return Edited(len(fates), transaction.commit)


def _with_class_moved(settings: Configuration, label: str, new: str | None) -> Configuration:
    """Settings that name a class follow it. Two classes that join keep the higher precision."""
    named = dict.fromkeys(new if own == label else own for own in settings.named_classes)
    settings = settings._replace(named_classes=tuple(filter(None, named)))
    if isinstance(settings.precision, dict) and label in settings.precision:
        precision = dict(settings.precision)
        own = precision.pop(label)
        if new:
            precision[new] = max(own, precision.get(new, 0))
        settings = settings._replace(precision=precision or None)
    return settings


def move_class(collection: Collection, label: str, new: str | None, source: str | None) -> Edited:
    """Rename a class, or remove it. A document that has other classes too keeps those."""
    with collection.writing("remove" if new is None else "rename", source) as transaction:
        entry, fates = transaction.base.classes.get(label), {}
        settings = transaction.base.configuration
        if (renamed := _with_class_moved(settings, label, new)) != settings:
            transaction.configure(renamed)
        for old in transaction.base.indexes.documents([entry] if entry else []):
            labels = set(old.labels) - {label} | ({new} if new else set())
            fates[old] = old._replace(label=as_label(labels)) if labels else None
        apply(transaction, fates)
    return Edited(len(fates), transaction.commit)


def merge(
    collection: Collection, others: Sequence[Collection], executor: Executor | None
) -> Summary:
    """Each is imported in turn. Its removals come along, for versions that the result never had."""
    names = ", ".join(other.folder.root for other in others)
    with collection.writing("merge", names, executor) as transaction, ExitStack() as stack:
        sources = [stack.enter_context(other.reading()) for other in others]
        for source in sources:
            if source.settings != transaction.base.settings:
                raise InputError(
                    f"{source.folder.root} has another segmenter, user words or stop words; "
                    "give both the same with `searchnb configure`"
                )
            if transaction.draft.embedders:
                transaction.draft.embedders.borrow(source)
        adder = Adder(transaction, importing=True)
        for source in sources:
            adder.add((document, source.folder.root) for document in source.documents())
            transaction.adopt_removals(source.journal)
        merge_pools(transaction, sources)
    return adder.finished()
