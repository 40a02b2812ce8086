"""The words that set each class apart."""

import numpy as np

from searchnb.collection.frequencies import IndexCounts
from searchnb.collection.snapshot import Snapshot
from searchnb.counts.statistics import PRESENCE
from searchnb.runtime.arrays import group_starts
from searchnb.text.features import TELLING, WORD


def telling_words(snapshot: Snapshot, count: int) -> dict[str, list[str]]:
    """By the word's rate in the class, times the cube of how far its share exceeds an even one."""
    cells = snapshot.cells(snapshot.table(PRESENCE).merged(WORD + 1))
    rows = cells.rows()
    rate = cells.values[:, 0] / snapshot.sizes[cells.classes]
    excess = rate / cells.row_sums(rate)[rows] - 1 / max(len(snapshot.labels), 2)
    worth = rate * excess**3 * (cells.keys[rows] & TELLING > 0)
    order = np.lexsort((-worth, cells.classes))
    order = order[worth[order] > 0]
    result: dict[str, list[str]] = {label: [] for label in snapshot.labels}
    for chosen in np.split(order, group_starts(cells.classes[order])[1:-1]) if len(order) else []:
        entry = snapshot.manifest.classes[cells.classes[chosen[0]]]
        wanted, spelled = (cells.keys[rows[chosen[:count]]] | entry.slot).tolist(), {}
        for words, run in IndexCounts(snapshot).lexicon(entry):
            spelled.update(
                {run.keys[i]: words[i] for i in np.flatnonzero(np.isin(run.keys, wanted))}
            )
            if len(spelled) == len(wanted):
                break
        result[entry.label] = [spelled[key] for key in wanted if key in spelled]
    return result
