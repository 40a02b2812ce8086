"""One read-only file for deployment: a method's scores, with no documents and no counts.

It is a zip of JSON and plain arrays, so its members carry checksums and no code.
"""

import io
import json
import os
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from searchnb.counts.sheet import Rows
from searchnb.errors import CollectionError, InputError
from searchnb.files.outputs import replacing
from searchnb.methods import choose, from_spec
from searchnb.runtime.arrays import Array, group_starts, offsets, owners, ranges
from searchnb.scoring.scorer import Scorer, SheetScorer
from searchnb.store.manifest import parse_settings
from searchnb.text.analyzer import analyzer_for
from searchnb.text.features import CLASS_BITS

_FORMAT = 1
_SMALL_SHIFT = 29  # a small file keeps 34 bits of each key, which still rarely collide
_LEVELS = 127  # and rounds each cell to so many steps on either side of zero
_ARRAYS = {"keys": "<i8", "row": "<f4", "lengths": "<u2", "classes": "<u2", "cell": "<f4"}


def _take(rows: Rows, chosen: Array) -> Rows:
    cells = ranges(rows.starts[chosen], rows.starts[chosen + 1])
    starts = offsets(np.diff(rows.starts)[chosen])
    return Rows(rows.keys[chosen], rows.row[chosen], starts, rows.classes[cells], rows.cell[cells])


def _zipped(header: dict[str, Any], rows: Rows, small: bool) -> bytes:
    import zipfile

    shift, cell, step = CLASS_BITS, rows.cell, 0.0
    if small:
        shift, step = _SMALL_SHIFT, float(np.abs(cell).max(initial=1e-9)) ** 0.5 / _LEVELS
        cell = np.rint(np.sign(cell) * np.sqrt(np.abs(cell)) / step)  # finer steps near zero
    gaps = np.diff(rows.keys >> shift, prepend=0)
    columns = gaps, rows.row, np.diff(rows.starts), rows.classes, cell
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive:
        archive.writestr("searchnb.json", json.dumps({**header, "shift": shift, "step": step}))
        for (name, dtype), column in zip(_ARRAYS.items(), columns, strict=True):
            array = column.astype("i1" if small and name == "cell" else dtype)
            # First bytes, then second bytes and so on: like compresses with like.
            archive.writestr(name, array.view("u1").reshape(-1, array.itemsize).T.tobytes())
    return buffer.getvalue()


def export(scorer: Scorer, info: dict[str, Any], path: str, max_size: int | None) -> int:
    parts = [_take(part, np.flatnonzero(part.row)) for part in scorer.all_rows()[0]]
    keys, row, _, classes, cell = (np.concatenate(column) for column in zip(*parts, strict=True))
    rows = Rows(
        keys, row, offsets(np.concatenate([np.diff(p.starts) for p in parts])), classes, cell
    )
    header = {
        "format": _FORMAT,
        "info": info,
        "fingerprint": scorer.analyzer.fingerprint,
        "terms": scorer.class_terms.tolist(),
    }
    data = _zipped(header, rows, small=False)
    if max_size is not None and len(data) > max_size:
        data = _shrunk(header, rows, _worth(scorer, rows), max_size)
    with replacing(path) as file:
        file.write(data)
    return len(data)


def _worth(scorer: Scorer, rows: Rows) -> Array:
    """How much each feature moves scores: how often it occurs, times its strongest cell."""
    corpus, method = scorer.corpus, scorer.method
    cells = corpus.cells(corpus.table(method.statistic).select(rows.keys))
    strongest = np.zeros(len(rows.keys))
    np.maximum.at(strongest, owners(rows.starts), np.abs(rows.cell))
    worth: Array = cells.row_sums(cells.values[:, 0]) * strongest
    return worth


def _shrunk(header: dict[str, Any], rows: Rows, worth: Array, max_size: int) -> bytes:
    ranked = np.argsort(-worth, kind="stable")
    count = len(ranked)
    while count:
        chosen = np.sort(ranked[:count])
        chosen = chosen[group_starts(rows.keys[chosen] >> _SMALL_SHIFT)[:-1]]
        data = _zipped(header, _take(rows, chosen), small=True)
        if len(data) <= max_size:
            return data
        count = int(count * min(max_size / len(data), 0.97))
    raise InputError(f"no export fits in {max_size:,} bytes; raise the maximum size")


def _load(path: str) -> tuple[dict[str, Any], Rows]:
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read("searchnb.json"))
            if header["format"] > _FORMAT:
                raise CollectionError(f"{path} has a newer format than this searchnb; upgrade it")
            arrays = []
            for name, dtype in _ARRAYS.items():
                kind = np.dtype("i1" if header["step"] and name == "cell" else dtype)
                planes = np.frombuffer(archive.read(name), "u1").reshape(kind.itemsize, -1)
                arrays.append(planes.T.copy().view(kind).ravel())
        gaps, row, lengths, classes, cell = arrays
        if header["step"]:
            cell = np.sign(cell) * (cell * header["step"]) ** 2
        rows = Rows(
            gaps.cumsum() << header["shift"], row, offsets(lengths), classes.astype("i4"), cell
        )
        # The kernels check no bounds, so a stranger's file is checked here.
        width = len(header["info"]["classes"])
        sound = len(gaps) == len(row) == len(lengths) and rows.starts[-1] == len(classes) == len(
            cell
        )
        if (
            not sound
            or not lengths.all()
            or np.shape(header["terms"]) != (1, 4, width)
            or classes.max(initial=0) >= width
        ):
            raise ValueError(path)
        return header, rows
    except (
        zipfile.BadZipFile,
        zlib.error,
        ValueError,
        KeyError,
        TypeError,
        EOFError,
        RuntimeError,
    ):
        raise CollectionError(f"{path} is neither a collection nor an intact export") from None
    except OSError as error:
        raise CollectionError(f"cannot read {path}: {error.strerror}") from error


class _FileScorer(SheetScorer):
    def __init__(self, header: dict[str, Any], rows: Rows) -> None:
        info = header["info"]
        analyzer, class_terms = analyzer_for(parse_settings(info)), np.array(header["terms"], float)
        labels = list(info["classes"])
        super().__init__(from_spec(info["method"]), labels, analyzer, class_terms, len(rows.cell))
        self._rows, self._mask = rows, -1 << header["shift"]

    def all_rows(self) -> tuple[list[Rows], int]:
        return [self._rows], len(self._rows.cell)

    def rows_for(self, codes: Array, texts: int) -> Rows:
        features = self.analyzer.features(codes, texts, self.method.kinds).keys & self._mask
        keys = self._rows.keys
        places = keys.searchsorted(features).clip(max=len(keys) - 1)
        return _take(self._rows, np.unique(places[keys[places] == features] if len(keys) else keys))


class Exported:
    """Stands in for `ScorerCache` when a classifier is opened on a file."""

    def __init__(self, path: str) -> None:
        self._header, rows = _load(path)
        self._scorer = _FileScorer(self._header, rows)
        if self._header["fingerprint"] != self._scorer.analyzer.fingerprint:
            name = os.path.basename(path)
            raise CollectionError(f"{name} was made with other dictionaries; export it again")

    def info(self) -> dict[str, Any]:
        return dict(self._header["info"])

    def scorer(self, name: str | None, options: Mapping[str, Any]) -> SheetScorer:
        method = self._scorer.method
        if (name or options) and choose(method, name, options) != method:
            raise InputError(f"an exported file holds one method, and this one holds {method}")
        return self._scorer
