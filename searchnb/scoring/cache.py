"""Keeps scorers and fits for a collection's newest commit."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from searchnb.collection.collection import Collection
from searchnb.collection.snapshot import Snapshot
from searchnb.collection.steadiness import steady_views
from searchnb.documents import NO_CLASS
from searchnb.errors import CollectionError, SearchNBError
from searchnb.methods import choose, from_spec
from searchnb.methods.base import Method, Parameters
from searchnb.runtime.locking import CacheLock
from searchnb.scoring.answering import Answering, Request
from searchnb.scoring.fitting import fresh_fit, is_stale
from searchnb.scoring.leaving_out import precision_curves
from searchnb.scoring.precision import Curves, Thresholds
from searchnb.scoring.scorer import Assurance, Scorer
from searchnb.store.configuration import DefaultMethod
from searchnb.store.manifest import Fit
from searchnb.store.shapes import UNSOUND

_MOST_SCORERS = 4  # each may hold a sheet as large as the table


def default_method(snapshot: Snapshot) -> Method:
    settings = snapshot.configuration
    return snapshot.memo(Method, lambda: from_spec(settings.method.spec, settings.multi_label))


def as_default(method: Method) -> DefaultMethod:
    return DefaultMethod(method.spec(), method.statistic.name)


def require_documents(snapshot: Snapshot) -> None:
    if not snapshot.labels:
        raise CollectionError("the collection has no documents yet; add or index some first")
    if snapshot.labels == [NO_CLASS]:
        raise CollectionError("no document of the collection has a class yet; add some that do")


def _as_of(snapshot: Snapshot, parameters: Parameters) -> Fit:
    sizes = dict(zip(snapshot.labels, snapshot.sizes.tolist(), strict=True))
    return Fit(parameters, sizes, snapshot.manifest.changes)


def next_fit(defer: bool, staged: Snapshot) -> Fit | None:
    """The default method's fit. The thresholds of a stored precision are part of it."""
    method, kept = default_method(staged), staged.manifest.fit
    fit, precision = fresh_fit(method, staged, kept, defer), staged.configuration.precision
    if not precision or staged.labels in ([], [NO_CLASS]):
        return fit
    if not fit:
        fit = kept if kept and (defer or not is_stale(kept, staged)) else _as_of(staged, {})
    if "precision" in fit.parameters:
        return fit
    thresholds = precision_curves(staged, method, fit.parameters).thresholds(precision)
    return fit._replace(parameters={**fit.parameters, "precision": list(thresholds)})


def _curves(
    known: dict[Method, tuple[Any, Fit, Curves]],
    snapshot: Snapshot,
    method: Method,
    parameters: Parameters,
) -> Curves:
    """Those that are `known` serve for as long as a fit does."""
    if method in known:
        configuration, then, curves = known[method]
        same = (configuration, then.parameters) == (snapshot.configuration, parameters)
        if same and not is_stale(then, snapshot):
            return curves
    curves = precision_curves(snapshot, method, parameters)
    known[method] = snapshot.configuration, _as_of(snapshot, parameters), curves
    return curves


class ScorerCache:
    """Each method has a lock of its own, so that no answer waits for another method's fit."""

    def __init__(self, root: str, timeout: float, defer: bool) -> None:
        self.collection = Collection(root, timeout, defer, partial(next_fit, defer))
        self.forget()

    def forget(self) -> None:
        self._curves: dict[Method, tuple[Any, Fit, Curves]] = {}
        self._fits: dict[Method, Fit | None] = {}  # of methods that are not the default
        self._locks: dict[Method, CacheLock] = {}
        self._newest: dict[Method, Scorer] = {}  # the default's, and a few others
        self._by_name: dict[str | None, Scorer] = {}  # for calls without options

    def info(self) -> dict[str, Any]:
        return self.collection.current().describe()

    def commit(self) -> int:
        return self.collection.current().manifest.commit

    def scorer(self, name: str | None, options: Mapping[str, Any]) -> Scorer:
        snapshot = self.collection.at_hand() or self.collection.current()
        if options:
            scorer = self._newest.get(choose(default_method(snapshot), name, options))
        else:
            scorer = self._by_name.get(name)
        if scorer and scorer.corpus is snapshot:
            return scorer
        with self.collection.reading() as snapshot:
            scorer = self.scorer_on(snapshot, choose(default_method(snapshot), name, options))
        if not options:
            self._by_name[name] = scorer
        return scorer

    def is_newest(self, scorer: object) -> bool:
        """Whether that scorer is of the newest commit. It takes no work to tell."""
        return isinstance(scorer, Scorer) and scorer.corpus is self.collection.at_hand()

    def get_ready(self) -> None:
        """Work out the default method's whole sheet, and pass it on if commits came meanwhile."""
        with self.collection.reading():
            scorer = self.scorer(None, {})
            scorer.get_ready()
            with self._locks.setdefault(scorer.method, CacheLock()):
                if not (newest := self._newest.get(scorer.method, scorer)).ready:
                    newest.take_over(scorer)

    def scorer_on(self, snapshot: Snapshot, method: Method) -> Scorer:
        require_documents(snapshot)
        with self._locks.setdefault(method, CacheLock()):
            earlier = self._newest.get(method)
            if earlier and earlier.corpus is snapshot:
                return earlier
            scorer = self._new_scorer(snapshot, method)
            if earlier:
                scorer.take_over(earlier)
            self._keep(scorer, default_method(snapshot))
            return scorer

    def _keep(self, scorer: Scorer, default: Method) -> None:
        """Other methods' scorers go when they are of an older commit, or too many."""
        newest = self._newest.copy()
        others = [m for m in newest if m != default and newest[m].corpus is scorer.corpus]
        kept = {m: newest[m] for m in (default, *others[-_MOST_SCORERS:]) if m in newest}
        self._newest = {**kept, scorer.method: scorer}
        self._by_name = {n: s for n, s in self._by_name.copy().items() if s in kept.values()}
        if len(self._locks) > 100 * _MOST_SCORERS:  # options have no end
            self._locks, self._fits, self._curves = {}, {}, {}

    def _new_scorer(self, snapshot: Snapshot, method: Method) -> Scorer:
        fit, views = snapshot.manifest.fit, None
        if method != default_method(snapshot) or snapshot.outdated or not fit:
            fit = fresh_fit(method, snapshot, self._fits.get(method), self.collection.defer)
            self._fits[method] = fit
        elif method.fitted:
            views = steady_views(snapshot)
        parameters = fit.parameters if fit else {}
        stored = parameters.get("precision")
        try:
            assurance = Assurance(
                partial(_curves, self._curves, snapshot, method, parameters),
                snapshot.configuration.precision,
                Thresholds(*stored) if stored else None,
            )
            scorer = Scorer(snapshot, method, parameters, assurance, views)
            if stored or method.multi_label:  # nothing else reads their thresholds
                request = Request(precision=assurance.thresholds)
                Answering(scorer.labels, scorer.label_thresholds, request)
        except UNSOUND as error:
            if isinstance(error, SearchNBError) or not fit or fit is not snapshot.manifest.fit:
                raise
            raise CollectionError("the stored fit cannot be used; run `searchnb refit`") from error
        return scorer
