"""Keeps scorers and fits for a collection's newest commit."""

import threading
from collections.abc import Mapping
from typing import Any

from searchnb.collection.collection import Collection
from searchnb.collection.snapshot import Snapshot
from searchnb.documents import NO_CLASS
from searchnb.errors import CollectionError
from searchnb.methods import choose, from_spec
from searchnb.methods.base import Method
from searchnb.scoring.fitting import fresh_fit
from searchnb.scoring.scorer import Scorer
from searchnb.store.configuration import DefaultMethod
from searchnb.store.manifest import Fit

_MOST_SCORERS = 4  # each may hold a sheet as large as the table


def default_method(snapshot: Snapshot) -> Method:
    return snapshot.memo(Method, lambda: from_spec(snapshot.configuration.method.spec))


def as_default(method: Method) -> DefaultMethod:
    return DefaultMethod(method.spec(), method.statistic.name)


def require_documents(snapshot: Snapshot) -> None:
    if not snapshot.labels:
        raise CollectionError("the collection has no documents yet; add or index some first")
    if snapshot.labels == [NO_CLASS]:
        raise CollectionError("no document of the collection has a class yet; add some that do")


class ScorerCache:
    def __init__(self, root: str, timeout: float, defer: bool) -> None:
        def refit(staged: Snapshot) -> Fit | None:
            return fresh_fit(default_method(staged), staged, staged.manifest.fit, defer)

        self.collection = Collection(root, timeout, defer, refit)
        self._fits: dict[Method, Fit | None] = {}  # of methods that are not the default
        self._scorers: tuple[Snapshot | None, dict[Any, Scorer]] = None, {}
        self._lock = threading.Lock()

    def forget(self) -> None:
        self._fits, self._scorers = {}, (None, {})

    def info(self) -> dict[str, Any]:
        return self.collection.current().describe()

    def commit(self) -> int:
        return self.collection.current().manifest.commit

    def scorer(self, name: str | None, options: Mapping[str, Any]) -> Scorer:
        snapshot, (scored, scorers) = self.collection.current(), self._scorers
        request = choose(default_method(snapshot), name, options) if options else name
        if scored is snapshot and (scorer := scorers.get(request)):
            return scorer
        with self.collection.reading() as snapshot:
            scorer = self.scorer_on(snapshot, choose(default_method(snapshot), name, options))
        scored, scorers = self._scorers
        if scored is snapshot and not options:
            scorers[name] = scorer
        return scorer

    def scorer_on(self, snapshot: Snapshot, method: Method) -> Scorer:
        require_documents(snapshot)
        with self._lock:
            if self._scorers[0] is not snapshot or len(self._scorers[1]) > 2 * _MOST_SCORERS:
                self._scorers = snapshot, {}
            scorers = self._scorers[1]
            if method not in scorers:
                fit = snapshot.manifest.fit
                if method != default_method(snapshot) or snapshot.outdated or not fit:
                    fit = fresh_fit(method, snapshot, self._fits.get(method), self.collection.defer)
                    self._fits[method] = fit
                scorers[method] = Scorer(snapshot, method, fit.parameters if fit else {})
            return scorers[method]
