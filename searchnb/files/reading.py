"""The account of how a source was read."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from searchnb.documents import Document

FIRST_ROWS = 5


@dataclass
class Reading:
    """How one source was read. `Reader.readings` has one for each source.

    The lists hold what its files showed, without repeats. `classes` counts documents by label,
    `first` holds a few of them, and `skipped` names each file that was not used, and why.

    >>> from searchnb import MemoryFile, Reader
    >>> reader = Reader(MemoryFile("a.csv", "类别,标题\\n体育,女排晋级\\n".encode()))
    >>> len(list(reader))
    1
    >>> print(reader.readings[0].summary())
    a.csv: csv, utf-8; label from 类别, text from 标题; 1 document in 1 class: 体育 1
    """

    source: str
    layout: str | None = None  # of a folder or an archive
    formats: list[str] = field(default_factory=list)
    encodings: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    label_columns: list[str] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    id_columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    documents: int = 0
    no_class: int = 0
    unlabelled: int = 0  # rows that were left out because nobody has labelled them yet
    classes: Counter[str] = field(default_factory=Counter)
    first: list[Document] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)

    def note(self, **facts: list[str]) -> None:
        """Extend the lists of these names with what they lack."""
        for name, values in facts.items():
            known = getattr(self, name)
            known += [value for value in dict.fromkeys(values) if value not in known]

    def absorb(self, other: Reading) -> None:
        """Take in what another process found in some of this source's files."""
        lists = (name for name in vars(other) if name not in ("first", "skipped"))
        self.note(**{n: vars(other)[n] for n in lists if isinstance(vars(other)[n], list)})
        self.skipped += other.skipped
        self.unlabelled += other.unlabelled

    def summary(self) -> str:
        """One line: the layout, the encoding, the columns and the first classes."""

        def few(names: list[str], joint: str = ", ") -> str:
            return joint.join(names[:8]) + f"{joint}..." * (len(names) > 8)

        sheets = [f"sheet {title}" for title in self.sheets]
        form = few([*filter(None, [self.layout]), *self.formats, *sheets, *self.encodings])
        roles = {"label": self.label_columns, "text": self.text_columns, "id": self.id_columns}
        columns = ", ".join(f"{role} from {few(c, ' + ')}" for role, c in roles.items() if c)
        count, kinds = self.documents, len(self.classes)
        sizes = f"{count:,} document{'s' * (count != 1)} in {kinds:,} class{'es' * (kinds != 1)}"
        sizes += f": {few([f'{label} {n:,}' for label, n in self.classes.items()])}" * bool(kinds)
        none = f"{self.no_class:,} of no class" * bool(self.no_class)
        return f"{self.source}: " + "; ".join(filter(None, [form, columns, sizes, none]))

    def as_dict(self) -> dict[str, Any]:
        """Its fields, fit for JSON."""
        return {
            **vars(self),
            "classes": dict(self.classes),
            "first": [{"label": d.label, "text": d.text[:2000], "id": d.id} for d in self.first],
            "skipped": [{"file": name, "reason": reason} for name, reason in self.skipped],
        }
