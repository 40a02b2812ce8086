"""What replies hold, for the OpenAPI description. The library makes them; tests compare the two."""

from typing import Any, NotRequired, TypedDict

Labels = str | list[str]  # one label, or a list of none or several


class Error(TypedDict):
    error: str
    code: str


class Health(TypedDict):
    status: str


class Committed(TypedDict):
    commit: int


class Ranked(TypedDict):
    label: str
    probability: float


class Prediction(TypedDict):
    """With no answer, `label` is null and `reason` says why. Multi-label answers have `labels`."""

    label: str | None
    probability: float
    labels: NotRequired[list[Ranked]]
    top: NotRequired[list[Ranked]]
    reason: NotRequired[str]


class Predictions(Committed):
    results: list[Prediction]


class Score(TypedDict):
    label: str
    score: float


class Stored(TypedDict):
    id: str
    label: Labels
    text: str
    source: str | None
    time: str | None


class Hit(Stored):
    score: float
    highlights: list[tuple[int, int]]


class Hits(Committed):
    results: list[Hit]


class Suspect(Stored):
    suggestion: Labels
    doubt: float


class Suspects(Committed):
    results: list[Suspect]


class Part(TypedDict):
    word: str
    start: int
    end: int
    winner: float
    runner_up: float


class Explanation(Committed):
    label: str | None
    probability: float
    runner_up: str | None
    scores: dict[str, float | None]
    priors: dict[str, float | None]
    parts: list[Part]
    similar: list[Hit]
    corrected: bool


class Info(Committed):
    """The collection's settings are listed too."""

    documents: int
    no_class: int
    classes: dict[str, int]
    multi_label: bool
    method: dict[str, Any]


class Evaluation(Committed):
    """It holds all that `searchnb evaluate --json` prints."""

    protocol: str
    texts: int
    per_class: dict[str, Any]


class Added(Committed):
    added: int
    replaced: int
    repeated: int
    blank: int
    new_classes: list[str]
    documents: int


class Removed(Committed):
    removed: int


class Relabelled(Committed):
    relabelled: int


class Undone(Committed):
    undoes: int
    added: int
    removed: int
    settings: list[str]
    left_alone: int


class Commit(TypedDict):
    number: int
    time: str
    action: str
    source: str | None
    added: int
    removed: int
    settings: list[str]
    undoes: int | None
    undone_by: int | None
    undoable: bool


class Commits(Committed):
    results: list[Commit]
