"""What a user can say about a source."""

import codecs
from dataclasses import dataclass

from searchnb.errors import InputError

FORMATS = ("tsv", "csv", "jsonl", "xlsx", "fasttext", "lines")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Columns go by name, or by number from 1. Whatever is None is worked out from the source."""

    label: str | None = None  # the class of every document
    lines: bool = False  # in a class folder, each line is a document
    format: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    label_column: str | None = None
    text_column: str | None = None
    id_column: str | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(f"no format {self.format!r}; choose from {', '.join(FORMATS)}")
        if self.label is not None and self.label_column is not None:
            raise InputError("give --label or --label-column, not both")
        try:
            codecs.encode("", self.encoding or "utf-8").decode(self.encoding or "utf-8")
        except (LookupError, TypeError, AttributeError):
            raise InputError(f"no encoding {self.encoding!r}") from None
