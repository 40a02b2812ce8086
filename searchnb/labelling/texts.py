"""The pool's texts as people see them: their ids, their state, and what the model makes of them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from searchnb.collection.pool import PoolState, positions_in
from searchnb.collection.snapshot import Snapshot
from searchnb.documents import NO_CLASS
from searchnb.errors import InputError
from searchnb.runtime.arrays import Array
from searchnb.scoring.cache import ScorerCache, default_method
from searchnb.scoring.predicting import predict_many
from searchnb.scoring.scorer import Scorer
from searchnb.store.pool import PoolFile

Progress = Callable[[int, int | None], object]  # how much is done, and of how much if that is known

_ID = re.compile("t-([0-7][0-9a-f]{15})")
_LIKELY = 10


@dataclass
class PoolText:
    """A text of the pool. It stands for all the rows that have this text."""

    id: str
    text: str
    columns: dict[str, Any]  # the other cells of its first row
    copies: int
    state: str  # waiting, skipped or labelled
    labels: list[str] | None  # a person's: None if nobody has said, and [] for no class
    suggestion: list[str] = field(default_factory=list)  # the model's answer
    likely: list[tuple[str, float]] = field(default_factory=list)  # the likeliest classes
    reason: str | None = None  # why it is asked: random, doubtful or unfamiliar
    highlights: list[tuple[int, int]] = field(default_factory=list)  # what a search matched

    def as_dict(self) -> dict[str, Any]:
        return {**vars(self), "likely": [{"label": c, "probability": p} for c, p in self.likely]}


@dataclass
class PoolStatus:
    """The pool's distinct `texts` are each `labelled`, `skipped` or `waiting`."""

    commit: int
    rows: int
    texts: int
    labelled: int
    skipped: int
    waiting: int
    classes: dict[str, int]  # their documents; those that were named come first, in that order
    no_class: int
    multi_label: bool

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def class_sizes(snapshot: Snapshot) -> dict[str, int]:
    """The classes that were named, then the others in the order in which they came."""
    numbers = [entry.number for entry in snapshot.manifest.classes]
    by_age = sorted(zip(numbers, snapshot.labels, snapshot.sizes.tolist(), strict=True))
    sizes = {label: size for _, label, size in by_age if label != NO_CLASS}
    return dict.fromkeys(snapshot.configuration.named_classes, 0) | sizes


def status(pool: PoolState) -> PoolStatus:
    snapshot, texts = pool.snapshot, len(pool.index)
    labelled, skipped = int(np.count_nonzero(pool.labelled)), len(pool.skips)
    unclassed = snapshot.classes.get(NO_CLASS)
    return PoolStatus(
        snapshot.manifest.commit,
        len(pool.index.rows),
        texts,
        labelled,
        skipped,
        texts - labelled - skipped,
        class_sizes(snapshot),
        unclassed.documents if unclassed else 0,
        snapshot.configuration.multi_label,
    )


def text_id(key: int) -> str:
    return f"t-{key:016x}"


def id_key(id: object) -> int:
    """-1 for what is no id."""
    return int(match[1], 16) if isinstance(id, str) and (match := _ID.fullmatch(id)) else -1


def locate(pool: PoolState, ids: str | Iterable[str], *, strict: bool = True) -> Array:
    """The texts' positions. Unless `strict`, those that the pool lacks are left out."""
    if not isinstance(ids, Iterable):
        raise InputError(f"expected the id of a text or a list of them, not {ids!r:.40}")
    listed = [ids] if isinstance(ids, str) else list(ids)
    positions = positions_in(pool.index.keys, np.array(list(map(id_key, listed)), np.int64))
    if strict and (positions < 0).any():
        raise InputError(f"the pool has no text with id {listed[positions.argmin()]!r:.40}")
    return positions[positions >= 0]


def valid_count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise InputError(f"the {name} must be a whole number from {least} up, not {value!r:.40}")
    return int(value)


def model_of(scorers: ScorerCache, snapshot: Snapshot) -> Scorer | None:
    """The default method's scorer, or None while no document has a class."""
    if snapshot.labels in ([], [NO_CLASS]):
        return None
    return scorers.scorer_on(snapshot, default_method(snapshot))


def described(pool: PoolState, model: Scorer | None, positions: Array) -> list[PoolText]:
    index = pool.index
    keys, records = index.keys[positions], index.read(index.first[positions], PoolFile.records)
    texts = []
    for at, key, record, labels in zip(
        positions.tolist(), keys.tolist(), records, pool.labels_of(keys), strict=True
    ):
        state = "labelled" if labels is not None else "skipped" if pool.skipped[at] else "waiting"
        texts.append(PoolText(text_id(key), *record, int(index.copies[at]), state, labels))
    if model and texts:
        predictions = predict_many(model, [text.text for text in texts], threads=1)
        for text, prediction in zip(texts, predictions, strict=True):
            if prediction.reason != "nothing_known":
                text.suggestion, text.likely = prediction.label_set, prediction.top(_LIKELY)
    return texts
