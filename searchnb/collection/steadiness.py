"""Class totals that move in steps, so that a commit changes only its own features' scores.

A fitted method scales each cell by the totals of the classes. With exact totals every commit would
change every score, by next to nothing, and readers would have to work them all out again. So the
manifest keeps earlier totals until some class has changed by 3%, or the method is fitted again.
"""

import numpy as np

from searchnb.collection.snapshot import Snapshot
from searchnb.collection.views import Views
from searchnb.runtime.arrays import Array
from searchnb.store.manifest import TOTALS_SHAPE, Manifest
from searchnb.text.features import DOCUMENT, WORD

_DRIFT = 0.03


def _totals(manifest: Manifest) -> Array:
    rows = manifest.steady[1:] if manifest.steady else [e.totals for e in manifest.classes]
    return np.array(rows, np.int64).reshape(-1, *TOTALS_SHAPE)


def steadied(old: Manifest, new: Manifest) -> Manifest:
    """`new`, with the totals that `old` scores by if those are still close."""
    new = new._replace(steady=())
    same_classes = [entry.number for entry in old.classes] == [e.number for e in new.classes]
    if not new.fit or new.fit is not old.fit or not same_classes:
        return new
    kept, exact = _totals(old), _totals(new)
    before, now = kept[:, (WORD, DOCUMENT), 0], exact[:, (WORD, DOCUMENT), 0]
    if (np.abs(now - before) > _DRIFT * before).any():
        return new
    steady = old.steady or ((old.documents,), *(entry.totals for entry in old.classes))
    return new._replace(steady=steady)


def steady_views(snapshot: Snapshot) -> Views:
    """The one view by which a snapshot's fitted default method scores."""
    views = Views(snapshot)
    if snapshot.manifest.steady and not snapshot.outdated:
        views.totals = _totals(snapshot.manifest)[None]
        views.sizes = views.totals[:, :, DOCUMENT, 0]
        views.documents = np.array(snapshot.manifest.steady[0])
    return views
