"""Changing a collection's settings, and what that asks of its documents."""

from collections import defaultdict

from searchnb.collection.editing import apply
from searchnb.collection.transaction import Transaction
from searchnb.documents import MAX_CLASSES, CorrectedDocument, Document, as_label
from searchnb.errors import InputError
from searchnb.store.configuration import Configuration


def configure(transaction: Transaction, configuration: Configuration) -> None:
    base = transaction.base
    transaction.configure(configuration)
    if configuration.multi_label and not base.configuration.multi_label:
        _unite_equal_texts(transaction)
    elif not configuration.multi_label and base.sizes.sum() > base.document_count:
        count = sum(len(document.labels) > 1 for document in base.documents())
        raise InputError(
            f"documents with several labels: {count:,}; leave each with one, then switch back"
        )


def _unite_equal_texts(transaction: Transaction) -> None:
    """A text without an id that stands in several classes becomes one document of them all."""
    by_text: dict[str, list[Document]] = defaultdict(list)
    for document in transaction.base.documents():
        if document.id is None:
            by_text[document.text.strip()].append(document)
    fates: dict[Document, Document | None] = {}
    for equals in by_text.values():
        if len(equals) > 1:
            kind = CorrectedDocument if any(d.corrected for d in equals) else Document
            united = kind(as_label(label for d in equals for label in d.labels), equals[0].text)
            fates.update(dict.fromkeys(equals, united))
    apply(transaction, fates)


def name_classes(transaction: Transaction, labels: list[str]) -> None:
    old = transaction.base.configuration
    named = tuple(dict.fromkeys([*old.named_classes, *labels]))
    if len(named) > MAX_CLASSES:
        raise InputError(f"more than {MAX_CLASSES:,} classes, which is the limit")
    transaction.configure(old._replace(named_classes=named))
