"""The refits and merges that a deferring writer puts off, done beside its answers and writes."""

from searchnb.collection.merging import due_merges
from searchnb.documents import NO_CLASS
from searchnb.scoring.cache import ScorerCache, next_fit
from searchnb.store.manifest import FORMAT


def catch_up(scorers: ScorerCache) -> bool:
    """Make one commit with the refit and the merges that are due. Returns False if none is."""
    collection = scorers.collection
    with collection.reading() as snapshot:
        if snapshot.format < FORMAT or snapshot.outdated:
            return False  # the first write sees to that
        fit, merges = next_fit(False, snapshot), list(due_merges(snapshot))
    refitted = fit is not snapshot.manifest.fit
    if not refitted and not merges:
        return False
    with collection.writing("refit" if refitted else "tidy") as transaction:
        if transaction.base.configuration != snapshot.configuration:
            return False
        transaction.forced = True
        if refitted:
            transaction.refit(fit)
        for merge in merges:
            merge.apply(transaction)
    return True


def maintain(scorers: ScorerCache) -> bool:
    """Returns whether it made a commit."""
    committed = catch_up(scorers)
    with scorers.collection.reading() as snapshot:
        if set(snapshot.labels) - {NO_CLASS}:
            scorers.get_ready()
    return committed
