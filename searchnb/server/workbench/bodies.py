"""What the page sends. Where a body is passed to a workflow, its fields are the arguments."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from searchnb.documents import MAX_NAME
from searchnb.files.options import ReadOptions
from searchnb.workflows.workbench.downloads import Download

Name = Annotated[str, Meta(max_length=MAX_NAME)]
Labels = Annotated[list[Name], Meta(max_length=10_000)]
Query = Annotated[str, Meta(max_length=1_000)]
Count = Annotated[int, Meta(ge=0, lt=2**53)]
PageSize = Annotated[int, Meta(ge=1, le=200)]
State = Literal["unlabelled", "skipped", "labelled"] | None
Numbers = Annotated[str, Meta(pattern=r"^[0-9]{1,5}(,[0-9]{1,5})*$")]


class Body(Struct, forbid_unknown_fields=True):
    """As it stands, an empty one."""


class Next(Body):
    id: Name | None = None
    at_random: bool = False


class Answer(Body):
    id: Name
    labels: Labels | None
    at_random: bool = False


class TakeBack(Body):
    commit: Count
    time: Name
    id: Name


class SearchPool(Body):
    query: Query = ""
    state: State = None
    offset: Count = 0
    limit: PageSize = 50


class SearchDocuments(Body):
    query: Query = ""
    label: Name | None = None
    offset: Count = 0
    limit: PageSize = 50


class LabelTexts(Body):
    ids: list[Name]
    labels: Labels
    replace: bool = False


class LabelFound(Body):
    query: Query
    state: State
    exclude: list[Name]
    labels: Labels


class Relabel(Body):
    ids: list[Name]
    labels: Labels
    keep: bool = False


class Confusion(Body):
    label: Name | None = None
    answer: Name | None = None


class Id(Body):
    id: Name


class Text(Body):
    text: str


class LabelledText(Body):
    text: str
    labels: Labels


class Classes(Body):
    labels: Labels
    multi_label: bool = False


class Move(Body):
    old: Name
    new: Name | None


class Precision(Body):
    precision: Annotated[float, Meta(gt=0, lt=1)]


class Before(Body):
    before: Count | None = None


class Wanted(Body):
    what: Download
    format: Literal["xlsx", "csv", "jsonl", "snb"]


class Upload(Body):
    """It goes in the address, since the body is the file. The name only chooses the format."""

    name: Name
    format: Name | None = None
    encoding: Name | None = None
    sheet: Name | None = None
    header: bool | None = None
    text_columns: Numbers | None = None  # from 1
    label_columns: Numbers | None = None
    label_separator: Name | None = None

    def options(self) -> ReadOptions:
        def numbers(listed: str | None) -> list[int] | None:
            return [*map(int, listed.split(","))] if listed else None

        return ReadOptions(
            format=self.format,
            encoding=self.encoding,
            sheet=self.sheet,
            header=self.header,
            text_column=numbers(self.text_columns),
            label_column=numbers(self.label_columns),
            label_separator=self.label_separator,
        )
