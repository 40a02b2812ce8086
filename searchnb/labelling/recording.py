"""Labels and skips, each as one commit that also notes how the model did on random draws."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from searchnb.collection.adding import Adder
from searchnb.collection.editing import Change, change_in
from searchnb.collection.pool import ASKED, CHECKS, CHOSEN, FOUND, SKIPPED, PoolState
from searchnb.collection.transaction import Transaction
from searchnb.documents import NO_CLASS, Document
from searchnb.evaluation.estimate import Check, Stage, checks_of
from searchnb.labelling.texts import Progress, class_sizes, model_of
from searchnb.runtime.arrays import Array
from searchnb.scoring.cache import ScorerCache
from searchnb.scoring.predicting import predict_many

Label = str | tuple[str, ...]  # in the form of `Document.label`


@dataclass
class Labelled:
    """What labelling or skipping did. Unless something `changed`, there is no commit to undo."""

    commit: int = 0
    labelled: int = 0  # texts that got a label, or another one, or were skipped
    already: int = 0  # texts that were left as they were
    changed: bool = False
    new_classes: list[str] = field(default_factory=list)  # that nobody had named

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def finished(self, transaction: Transaction) -> Labelled:
        self.commit, self.changed = transaction.commit, transaction.committed
        known = {NO_CLASS, *class_sizes(transaction.base)}
        self.new_classes = sorted(transaction.draft.classes.keys() - known)
        return self


def _next_draws(pool: PoolState, positions: Array) -> list[int]:
    """The random draws that were due, up to the first that is not among these texts.

    So a check does not depend on how its text was come by, and a person cannot pick easy ones.
    """
    due = pool.draws[: len(positions)]
    return due[np.logical_and.accumulate(np.isin(due, positions))].tolist()  # type: ignore[no-any-return]


def _checks(pool: PoolState, outcomes: Mapping[int, bool | None]) -> list[Check]:
    stage = Stage.of(pool)
    return [Check(int(pool.index.keys[at]), right, stage) for at, right in outcomes.items()]


def _note_checks(
    transaction: Transaction, scorers: ScorerCache, labels: Mapping[int, Label]
) -> None:
    """Each is scored before it is learnt. One that was skipped counts when its label comes."""
    pool, positions = PoolState.of(transaction.base), np.array(list(labels), np.int64)
    drawn = _next_draws(pool, positions)
    if skipped := positions[pool.skipped[positions]].tolist():
        unsettled = {check.key for check in checks_of(pool) if check.right is None}
        drawn += [at for at in skipped if pool.index.keys[at] in unsettled]
    if not drawn:
        return
    answers: list[list[str]] = [[]] * len(drawn)
    if model := model_of(scorers, transaction.base):
        answers = predict_many(model, pool.index.texts(np.array(drawn)), threads=1).label_sets
    truths = (set(Document(labels[at], "").labels) for at in drawn)
    right = (set(answer) == truth for answer, truth in zip(answers, truths, strict=True))
    transaction.notes[CHECKS] = _checks(pool, dict(zip(drawn, right, strict=True)))


def label(
    transaction: Transaction,
    scorers: ScorerCache,
    labels: Mapping[int, Label],
    *,
    replace: bool,
    found: bool = False,
    progress: Progress | None = None,
) -> Labelled:
    """Label the texts at these positions. They were `found` by a search, or else asked."""
    pool = PoolState.of(transaction.base)
    positions = np.array(list(labels), np.int64)
    new, old = positions[~pool.labelled[positions]], positions[pool.labelled[positions]]
    changes = []
    if replace:
        given = pool.labels_of(pool.index.keys[old])
        for at, text, before in zip(old.tolist(), pool.index.texts(old), given, strict=True):
            if list(after := Document(labels[at], "").labels) != before:
                changes.append(Change(None, text, None, after))
        change_in(transaction, changes)

    def rows() -> Any:
        done = 0
        for part in pool.index.slices(new, 2_000):
            if progress:
                progress(done, len(new))
            for at, text in zip(part.tolist(), pool.index.texts(part), strict=True):
                yield Document(labels[at], text), None
            done += len(part)

    if len(new):
        _note_checks(transaction, scorers, {at: labels[at] for at in new.tolist()})
        transaction.notes |= {CHOSEN: len(new), FOUND if found else ASKED: len(new)}
        Adder(transaction, importing=False).add(rows())
    if progress:
        progress(len(new), len(new))
    return Labelled(labelled=len(new) + len(changes), already=len(old) - len(changes))


def skip(transaction: Transaction, positions: Array) -> Labelled:
    """A text that was skipped goes to the back again only if it is the one that is being asked."""
    pool = PoolState.of(transaction.base)
    positions = np.array(list(dict.fromkeys(positions.tolist())), np.int64)
    movable = pool.waiting[positions]
    if not len(pool.draws) and len(pool.skips) > 1 and pool.skips[0] in positions:
        movable = pool.skipped[positions]
    new = positions[movable]
    if len(new):
        transaction.notes |= {SKIPPED: pool.index.keys[new].tolist(), ASKED: len(new)}
        if drawn := _next_draws(pool, new):
            transaction.notes[CHECKS] = _checks(pool, dict.fromkeys(drawn))
        transaction.forced = True
    return Labelled(labelled=len(new), already=len(positions) - len(new))
