"""The protocol that every method follows: read counts, and say what each cell is worth."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from searchnb.collection.corpus import Corpus
from searchnb.collection.views import Views
from searchnb.counts.cells import Cells
from searchnb.counts.sheet import ONCE, Rows
from searchnb.counts.statistics import PRESENCE, Statistic
from searchnb.errors import InputError
from searchnb.runtime.arrays import Array

Parameters = dict[str, Any]  # plain JSON values


class Scoring(Protocol):
    """What a scorer needs of a method: the terms of each class, and the rows of a score sheet."""

    def class_terms(self, views: Views) -> Array: ...

    def rows(self, cells: Cells) -> Rows: ...


class Rule(NamedTuple):
    """A method's part in the formula of `counts/sheet.py`."""

    prior: Array  # (views, classes)
    slope: Array | float
    weigh: Callable[[Cells], tuple[Array, Array]]  # gives `row` and `cell`
    tempering: float = 0.0

    def class_terms(self, views: Views) -> Array:
        return class_terms(views, self.prior, self.slope, self.tempering)

    def rows(self, cells: Cells) -> Rows:
        row, cell = self.weigh(cells)
        return Rows(cells.keys, row, cells.starts, cells.classes, cell)


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A method's fields are its options."""

    name: ClassVar[str]
    statistic: ClassVar[Statistic] = PRESENCE
    fitted: ClassVar[bool] = False
    asks_indexes: ClassVar[bool] = False
    multi_label: ClassVar[bool] = False  # whether it judges each label by itself

    @property
    @abstractmethod
    def kinds(self) -> int:
        """How many kinds of feature it reads, starting with words."""

    @property
    def weighing(self) -> int:
        return ONCE

    def fit(self, corpus: Corpus) -> Parameters:
        """Whatever is not a function of the counts alone. It is kept until the next fit."""
        return {}

    @abstractmethod
    def rule(self, views: Views, parameters: Parameters) -> Scoring: ...

    def spec(self) -> dict[str, Any]:
        return {"name": self.name, **asdict(self)}

    def __str__(self) -> str:
        plain = asdict(type(self)())
        changed = [f"{key}={value}" for key, value in asdict(self).items() if value != plain[key]]
        return " ".join([self.name, *changed])

    def _require(self, option: str, low: float, high: float, *, whole: bool = False) -> None:
        """Check a numeric option, and make it a plain number."""
        value = getattr(self, option)
        if not (isinstance(value, Real) and low <= float(value) <= high) or (whole and value % 1):
            kind = "a whole number" if whole else "a number"
            raise InputError(f"{option} must be {kind} from {low:g} to {high:g}, not {value!r}")
        object.__setattr__(self, option, int(float(value)) if whole else float(value))

    def _require_flag(self, option: str) -> None:
        if not isinstance(getattr(self, option), bool):
            raise InputError(f"{option} must be true or false, not {getattr(self, option)!r}")


def class_terms(views: Views, prior: Array, slope: Array | float, tempering: float) -> Array:
    """(views, 3, classes). A class with no documents cannot win."""
    prior = np.where(views.sizes > 0, prior, -np.inf)
    return np.stack(np.broadcast_arrays(prior, slope, tempering), axis=1).astype(float)


def log_prior(sizes: Array, smoothing: float = 0) -> Array:
    """log P(c), up to a constant."""
    result: Array = np.log(np.maximum(sizes + smoothing, 1))
    return result


def known(cells: Cells) -> Array:
    """Whether any document has each row's feature."""
    return cells.row_sums(cells.values[:, 0]) > 0
