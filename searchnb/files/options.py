"""What a user can say about a source."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from searchnb.errors import InputError

TABLE_FORMATS = ("tsv", "csv", "jsonl", "json", "xlsx", "xls", "ods", "parquet", "fasttext")
FORMATS = (*TABLE_FORMATS, "lines", "folders")

Columns = str | int | Sequence[str | int] | None


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a source. Whatever is None is worked out from the source.

    Columns go by name, or by number from 1.

    Args:
        label: The class of every document.
        lines: In a class folder, each line is a document.
        format: One of tsv, csv, jsonl, json, xlsx, xls, ods, parquet, fasttext, lines, folders.
        encoding: Any of Python's encodings.
        delimiter: What stands between cells. A space means a label, a space and a text.
        header: Whether a table has a header row.
        sheet: The sheet of a workbook.
        label_column: Several are either columns of labels, or a 0-or-1 column for each label.
        text_column: Several are joined with line breaks.
        id_column: Ids, by which documents are replaced.
        label_separator: What stands between the labels in one cell. "" says that nothing does.
        no_class_label: The label that marks a text of no class. "" is an empty cell.
        multi_label: A document may have several labels.

    >>> ReadOptions(label_column="组", text_column=["标题", "正文"]).columns("text")
    ['标题', '正文']
    """

    label: str | None = None
    lines: bool = False
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    sheet: str | None = None
    label_column: Columns = None
    text_column: Columns = None
    id_column: str | int | None = None
    label_separator: str | None = None
    no_class_label: str | None = None
    multi_label: bool = False

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(f"no format {self.format!r}; choose from {', '.join(FORMATS)}")
        if self.label is not None and self.columns("label"):
            raise InputError("give --label or --label-column, not both")
        if self.delimiter is not None:
            if not self.delimiter or set(self.delimiter) & set('"\r\n'):
                raise InputError("the --delimiter cannot be empty, a quote or a line break")
            if self.format not in (None, "csv", "tsv"):
                raise InputError(f"--delimiter does not go with --format {self.format}")
        try:
            codecs.encode("", self.encoding or "utf-8").decode(self.encoding or "utf-8")
        except LookupError, TypeError, AttributeError:
            raise InputError(f"no encoding {self.encoding!r}") from None

    def columns(self, role: str) -> list[str]:
        """The columns that were asked for as the `label`, the `text` or the `id`."""
        given = getattr(self, f"{role}_column")
        several = isinstance(given, Sequence) and not isinstance(given, str)
        return [] if given is None else [str(name) for name in (given if several else [given])]

    @property
    def says_table(self) -> bool:
        """Whether these options make sense only for a table."""
        shaped = self.format in TABLE_FORMATS or self.delimiter or self.header
        return bool(shaped or self.columns("text") or self.columns("label"))
