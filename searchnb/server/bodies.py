"""What requests hold. They are checked against these types, and described from them."""

from typing import Annotated

from msgspec import Meta, Struct

from searchnb.documents import MAX_CLASSES, MAX_NAME, MAX_TEXT
from searchnb.server.settings import MAX_BATCH, MAX_EXPLAINED, MAX_QUERY, MAX_RESULTS

Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Texts = Annotated[list[Text], Meta(max_length=MAX_BATCH)]
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME)]
Id = Name | int
Labels = Name | int | Annotated[list[Name | int], Meta(max_length=MAX_CLASSES)]
Classes = Annotated[tuple[Name, ...], Meta(min_length=1, max_length=MAX_CLASSES)]
Top = Annotated[int, Meta(ge=1, le=MAX_CLASSES)]
Limit = Annotated[int, Meta(ge=1, le=MAX_RESULTS)]
Number = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Probability = Annotated[float, Meta(ge=0, le=1)]
Share = Annotated[float, Meta(ge=0, lt=1)]
Precision = Share | Annotated[dict[str, Share], Meta(max_length=MAX_CLASSES)]
Source = Annotated[str, Meta(max_length=MAX_NAME, description="A note for the history.")]


class Strict(Struct, forbid_unknown_fields=True):
    """A misspelt field is an error."""


class Classify(Strict):
    """`labels` are the classes to choose among. `top` lists that many of the best as well."""

    texts: Texts
    top: Top = 1
    labels: Classes | None = None
    min_probability: Probability = 0
    precision: Precision | None = None
    method: Name | None = None


class HuggingFaceParameters(Struct):
    """Without `top_k`, every class is listed."""

    top_k: Annotated[int, Meta(ge=1)] | None = None


class HuggingFace(Struct):
    """Fields that only neural models have a use for are ignored."""

    inputs: Text | Texts
    parameters: HuggingFaceParameters | None = None


class Explain(Strict):
    """`similar` is how many similar documents to find."""

    text: Annotated[str, Meta(max_length=MAX_EXPLAINED)]
    similar: Annotated[int, Meta(ge=0, le=100)] = 3
    method: Name | None = None


class Search(Strict):
    """The query is in Whoosh's syntax."""

    query: Annotated[str, Meta(max_length=MAX_QUERY)]
    labels: Classes | None = None
    limit: Limit = 10


class NewDocument(Strict):
    """A list of labels may be empty, for a text of no class."""

    label: Labels
    text: Text
    id: Id | None = None


class Add(Strict):
    """A document replaces the one that has its id."""

    documents: Annotated[list[NewDocument], Meta(max_length=MAX_BATCH)]
    source: Source | None = None


class NamedDocument(Strict):
    """Either `id`, or `label` and `text`."""

    id: Id | None = None
    label: Labels | None = None
    text: Text | None = None


class Remove(Strict):
    """A document that is not there is no error, and is not counted."""

    documents: Annotated[list[NamedDocument], Meta(max_length=MAX_BATCH)]
    source: Source | None = None


class Relabelling(Strict):
    """Either `id`, or `old` and `text`, names the document."""

    new: Labels
    id: Id | None = None
    old: Labels | None = None
    text: Text | None = None


class Relabel(Strict):
    """A document that is not there is no error, and is not counted."""

    documents: Annotated[list[Relabelling], Meta(max_length=MAX_BATCH)]
    source: Source | None = None


class Undo(Strict):
    """The commit must be named, since another client's may be the last by now."""

    commit: Number
    source: Source | None = None


class Evaluate(Strict):
    """`documents` is a test set. Without one, each stored document is left out in turn."""

    documents: Annotated[list[NewDocument], Meta(max_length=MAX_BATCH)] | None = None
    method: Name | None = None
    folds: Annotated[int, Meta(ge=2, le=100)] | None = None
    min_probability: Probability = 0
    precision: Precision | None = None


class Audit(Strict):
    limit: Limit = 20


class History(Strict):
    id: Name | None = None
    limit: Limit = 100
    before: Number | None = None


class Nothing(Strict):
    pass
