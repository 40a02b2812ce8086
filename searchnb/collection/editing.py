"""Writes that name existing documents: removing, relabelling and merging."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from typing import NamedTuple

from searchnb.collection.collection import Collection
from searchnb.collection.transaction import Summary, Transaction
from searchnb.documents import valid_name, valid_text
from searchnb.errors import InputError
from searchnb.store.indexes import Found


class Change(NamedTuple):
    """A document, by id or by label and text, and its new label. None removes it."""

    label: str
    text: str
    id: str | None
    new: str | None

    @classmethod
    def of(
        cls, label: object, text: object, id: object, new: object, moving: bool = False
    ) -> "Change":
        target = valid_name(new, "new label") if moving or new is not None else None
        if id is not None and label is None and text is None:
            return cls("", "", valid_name(id, "id"), target)
        if id is None and label is not None and text is not None:
            return cls(valid_name(label, "label"), valid_text(text), None, target)
        raise InputError("name a document either by its label and text, or by its id")

    def __str__(self) -> str:
        if self.id is not None:
            return f"with id {self.id!r}"
        return f"{self.text[:40]!r} in class {self.label!r}"


def _resolve(transaction: Transaction, changes: Sequence[Change]) -> list[list[Found]]:
    by_id = transaction.find_ids([change.id for change in changes if change.id is not None])
    texts, by_text = defaultdict(list), defaultdict(list)
    for change in changes:
        texts[change.label].append(change.text)
    for label, wanted in texts.items():
        for found in transaction.find_texts(label, wanted):
            by_text[label, found.document.text.strip()].append(found)
    return [
        [by_id[change.id]] if change.id in by_id else by_text[change.label, change.text.strip()]
        for change in changes
    ]


def _apply(transaction: Transaction, fates: dict[Found, str | None]) -> int:
    transaction.remove(found for found, new in fates.items() if new is None)
    transaction.relabel((found, new) for found, new in fates.items() if new is not None)
    return len(fates)


def change(collection: Collection, changes: Sequence[Change], *, strict: bool = False) -> int:
    """Returns how many documents were found. If `strict`, a missing one stops them all."""
    with collection.writing() as transaction:
        fates: dict[Found, str | None] = {}
        for wanted, matches in zip(changes, _resolve(transaction, changes), strict=True):
            if strict and not matches:
                raise InputError(f"no document {wanted}; nothing was changed")
            for found in matches:
                if fates.setdefault(found, wanted.new) != wanted.new:
                    raise InputError(f"the document {wanted} is given two different labels")
        return _apply(transaction, fates)


def move_class(collection: Collection, label: str, new: str | None) -> int:
    with collection.writing() as transaction:
        return _apply(transaction, dict.fromkeys(transaction.find_class(str(label)), new))


def merge(
    collection: Collection, others: Sequence[Collection], executor: Executor | None
) -> Summary:
    """The others' records of removals come along, for documents that the result lacks."""
    with collection.writing(executor) as transaction, ExitStack() as stack:
        sources = [stack.enter_context(other.reading()) for other in others]
        for source in sources:
            if source.settings != transaction.base.settings:
                raise InputError(
                    f"{source.folder.root} has another segmenter, user words or stop words; "
                    "to bring its documents over anyway, dump and index them"
                )
        for source in sources:
            transaction.adopt_removals(source)
        transaction.add(document for source in sources for document in source.documents())
    return transaction.summary
