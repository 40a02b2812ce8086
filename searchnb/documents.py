"""Documents: what makes one valid, and the hashes that identify it."""

import re
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from numbers import Integral
from typing import Any, NamedTuple

from searchnb.errors import InputError

MAX_TEXT = 5_000_000  # characters in a document
MAX_NAME = 500  # characters in a label or an id
MAX_CLASSES = 10_000
NO_CLASS = ""  # inside a collection, the class of the documents that have none

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_HANDLE = re.compile("d-([0-9a-f]{16})")


def digest(text: str) -> int:
    """A 63-bit hash that is the same in every process."""
    data = text.encode("utf-8", "surrogatepass")
    return int.from_bytes(blake2b(data, digest_size=8).digest(), "big") >> 1


class Document(NamedTuple):
    """`label` is a string if the document has one class, and else a sorted tuple of its labels."""

    label: Any
    text: str
    id: str | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        """Its labels, however many there are."""
        return (self.label,) if isinstance(self.label, str) else self.label

    @property
    def content(self) -> int:
        """A hash of the whole document, by which the journal knows this version of it."""
        labels = self.label if isinstance(self.label, str) else "\1".join(self.label)
        return digest(f"{labels}\0{self.id or ''}\0{self.text.strip()}")

    @property
    def subject(self) -> int:
        """What stays the same when it is relabelled: its id if it has one, else its text."""
        return digest(f"\2{self.text.strip()}") if self.id is None else id_key(self.id)

    @property
    def key(self) -> int:
        """Its identity: the id if it has one, else its labels and text."""
        return self.content if self.id is None else id_key(self.id)

    @property
    def handle(self) -> str:
        """An id that every document has, and that no spreadsheet alters."""
        return f"d-{self.key:016x}"

    @property
    def corrected(self) -> bool:
        """Whether it was relabelled, so that its text is always answered with its labels."""
        return False


class CorrectedDocument(Document):
    """A document that was relabelled."""

    __slots__ = ()

    @property
    def corrected(self) -> bool:
        return True


def classes_of(label: Any) -> tuple[str, ...]:
    """The classes in whose indexes a document with this `label` stands."""
    return (label,) if isinstance(label, str) else label or (NO_CLASS,)


def labels_text(label: Any) -> str:
    """`Document.label` for a person to read."""
    return label if isinstance(label, str) else ", ".join(label) or "(no class)"


def as_label(labels: Iterable[str]) -> str | tuple[str, ...]:
    """Labels in the form of `Document.label`."""
    ordered = tuple(sorted(set(labels)))
    return ordered[0] if len(ordered) == 1 else ordered


def id_key(id: str) -> int:
    return digest(f"\0{id}")


def handle_key(id: str) -> int | None:
    match = _HANDLE.fullmatch(id)
    return int(match[1], 16) & (2**63 - 1) if match else None


def valid_name(value: object, what: str) -> str:
    """A label or an id. Whole numbers are taken as their digits."""
    if not isinstance(value, (str, Integral)):
        raise InputError(f"the {what} is {value!r:.40}, not a string")
    name = str(value)
    if not name.strip():
        raise InputError(f"the {what} is empty")
    if len(name) > MAX_NAME:
        raise InputError(f"the {what} has {len(name):,} characters; the limit is {MAX_NAME}")
    if _CONTROL.search(name):
        raise InputError(f"the {what} {name!r:.40} holds a control character or invalid Unicode")
    return name


def valid_labels(value: object, what: str = "label") -> str | tuple[str, ...]:
    """A label, or a list of none or several, in the form of `Document.label`."""
    if isinstance(value, (str, bytes, dict)) or not isinstance(value, Iterable):
        return valid_name(value, what)
    return as_label(valid_name(label, what) for label in value)


def valid_text(value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"the text is {value!r:.40}, not a string")
    if len(value) > MAX_TEXT:
        raise InputError(f"the text has {len(value):,} characters; the limit is {MAX_TEXT:,}")
    if _SURROGATE.search(value):
        raise InputError("the text is not valid Unicode (it holds a lone surrogate)")
    return str(value)


def valid_document(row: Any) -> Document:
    """From (label, text) or (label, text, id)."""
    if isinstance(row, (str, bytes, dict)) or not hasattr(row, "__len__") or len(row) not in (2, 3):
        raise InputError(f"expected (label, text) or (label, text, id), not {row!r:.40}")
    label, text, id = (*row, None)[:3]
    label, text = valid_labels(label), valid_text(text)
    return Document(label, text, None if id is None else valid_name(id, "id"))


def each_valid[T](check: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    """Check a batch as it is read. An error gives the item's position."""
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise InputError(f"expected a list or another iterable, not {items!r:.40}")
    for position, item in enumerate(items):
        try:
            yield check(item)
        except InputError as error:
            raise InputError(f"position {position}: {error}") from None


def batches[T](items: Iterable[T], size: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Group items until their sizes reach `limit`."""
    batch: list[T] = []
    total = 0
    for item in items:
        batch.append(item)
        total += size(item)
        if total >= limit:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def bulk(document: Document) -> int:
    """The work of handling a document, in characters."""
    return len(document.text) + 100
