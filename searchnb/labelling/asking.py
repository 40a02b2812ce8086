"""The next texts to ask a person: chosen ones, and among them the estimate's random draws."""

from collections.abc import Sequence

import numpy as np

from searchnb.collection.pool import ASKED, PoolState
from searchnb.labelling.choosing import choose
from searchnb.runtime.arrays import Array
from searchnb.scoring.scorer import Scorer
from searchnb.store.pool import text_key

# One text in so many is drawn at random. Later draws are fewer, because they teach little by then.
_EARLY, _EVERY_EARLY, _EVERY_LATER = 200, 5, 10


def next_texts(
    pool: PoolState, model: Scorer | None, count: int, excluded: Array, at_random: bool
) -> tuple[Array, list[str | None]]:
    """Positions, and the reason for asking each. They depend on the commit alone."""
    draws, skips = (own[~np.isin(own, excluded)] for own in (pool.draws, pool.skips))
    turns = pool.total(ASKED) + np.arange(1, min(count, len(draws)) + 1)
    due = (turns % np.where(turns <= _EARLY, _EVERY_EARLY, _EVERY_LATER) == 0) | at_random
    drawn, others = draws[: due.sum()], draws[due.sum() :]
    chosen = choose(
        pool.snapshot,
        model,
        len(others),
        lambda numbers: pool.index.texts(others[numbers]),
        len(due) - len(drawn),
    )
    random = iter((at, "random") for at in drawn.tolist())
    rest = iter((int(others[number]), reason) for number, reason in chosen)
    asked: list[tuple[int, str | None]] = [next(random if own else rest) for own in due.tolist()]
    asked += [(at, None) for at in skips[: count - len(asked)].tolist()]
    return np.array([at for at, _ in asked], np.int64), [reason for _, reason in asked]


def suggest(pool: PoolState, model: Scorer | None, texts: Sequence[str], count: int) -> list[int]:
    """Among texts that need not be in the pool. Blank, repeated and labelled ones are passed by."""
    keys, first = np.unique(np.fromiter(map(text_key, texts), np.int64), return_index=True)
    places = first[(keys != text_key("")) & ~pool.has_document(keys)]

    def read(numbers: Array) -> list[str]:
        return [texts[place] for place in places[numbers].tolist()]

    chosen = choose(pool.snapshot, model, len(places), read, min(count, len(places)))
    return [int(places[number]) for number, _ in chosen]
