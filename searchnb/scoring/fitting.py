"""When a method's fitted numbers are made again."""

from searchnb.collection.pool import pool_files
from searchnb.collection.snapshot import Snapshot
from searchnb.documents import NO_CLASS
from searchnb.methods.base import Method
from searchnb.methods.no_class import FEWEST_STRAYS
from searchnb.scoring.stacking import fit_evidence
from searchnb.store.journal import SUMMARY
from searchnb.store.manifest import Fit

_LABELLING = ("label", "skip", "confirm", "undo")  # the actions of a person at the pool
_LABELS_BETWEEN = 60  # two refits, at the most

# Among so few classes, a new one changes the best weights, and no head start makes up for that.
_FEW_CLASSES = 8


def _outgrown(old: int, new: int) -> bool:
    return new >= (3 if old < 3 else 2 * old)


def is_stale(fit: Fit, snapshot: Snapshot) -> bool:
    """Whether a quarter of the documents or of the classes has changed since the fit.

    So it is when classes that changed by a quarter account for 2% of the collection, as when
    classes are indexed one by one. Among few classes, so it is when one has reached three
    documents, or has doubled; and among any number, when the documents of no class have grown by
    half or shrunk by a third. In each case the cost for each append stays bounded.
    """
    sizes = dict(zip(snapshot.labels, snapshot.sizes.tolist(), strict=True))
    fitted = sum(fit.sizes.values())
    fewer_strays, more_strays = sorted(own.get(NO_CLASS, 0) for own in (fit.sizes, sizes))
    shifts = [(fit.sizes.get(label, 0), sizes.get(label, 0)) for label in {*sizes, *fit.sizes}]
    shifted = sum(abs(new - old) for old, new in shifts if 4 * abs(new - old) > old)
    return (
        not 0 <= 4 * (snapshot.manifest.changes - fit.changes) <= fitted
        or 4 * len(sizes.keys() ^ fit.sizes.keys()) > len(fit.sizes)
        or 50 * shifted > fitted
        or (len(sizes) <= _FEW_CLASSES and any(_outgrown(*shift) for shift in shifts))
        or more_strays >= max(FEWEST_STRAYS, 1.5 * fewer_strays)
    )


def _can_wait(fit: Fit, snapshot: Snapshot) -> bool:
    """A person who labels waits for each commit. With small classes, every few would refit."""
    since = snapshot.manifest.changes - fit.changes
    if not 0 <= since < min(_LABELS_BETWEEN, sum(fit.sizes.values()) / 4):
        return False
    summary = snapshot.journal.part(snapshot.manifest.commit, SUMMARY) or {}
    return summary.get("action") in _LABELLING and bool(pool_files(snapshot))


def fresh_fit(method: Method, snapshot: Snapshot, kept: Fit | None, defer: bool) -> Fit | None:
    """`kept` if it will still do, else a new fit. None if there is nothing to fit."""
    if not method.fitted or not snapshot.labels:
        return None
    if kept and ((defer and len(kept.sizes) > 1) or not is_stale(kept, snapshot)):
        return kept
    if kept and _can_wait(kept, snapshot):
        return kept
    sizes = dict(zip(snapshot.labels, snapshot.sizes.tolist(), strict=True))
    return Fit(fit_evidence(snapshot, method), sizes, snapshot.manifest.changes)
