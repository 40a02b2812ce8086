"""One read-only file for deployment: a method's scores, with no documents and no counts.

It is a zip of JSON and plain arrays, so its members carry checksums and no code. `searchnb.json`
holds the header, five members hold the score sheet, and `NAME/ARRAY` is an array of the attachment
NAME. Format 1 has no attachments, and takes its labels from `info`.
"""

import io
import json
import os
import zlib
from typing import Any, NamedTuple

import numpy as np

from searchnb.collection.snapshot import Snapshot
from searchnb.counts.peaks import PEAKS
from searchnb.counts.sheet import Rows
from searchnb.errors import CollectionError, InputError
from searchnb.files.outputs import replacing
from searchnb.runtime.arrays import Array, group_starts, offsets, owners, ranges
from searchnb.scoring.scorer import Scorer
from searchnb.scoring.stacking import Attachment
from searchnb.store import shapes
from searchnb.text.features import CLASS_BITS

_FORMAT = 2
_SMALL_SHIFT = 29  # a small file keeps 34 bits of each key, which still rarely collide
_LEVELS = 127  # and rounds each cell to so many steps on either side of zero
_MOST_RATIO = 200  # of unpacked to packed bytes, far beyond any real export's
_ARRAYS = {"keys": "<i8", "row": "<f4", "lengths": "<u2", "classes": "<u2", "cell": "<f4"}
UNSOUND = (*shapes.UNSOUND, zlib.error, EOFError, RuntimeError)
_HEADER = {
    "info": {"documents": shapes.count, "classes": {str: shapes.count}},
    "labels": [str],
    "terms": [[[shapes.number]]],
    "shift": lambda shift: shift in (CLASS_BITS, _SMALL_SHIFT),
    "step": shapes.number,
}


class Export(NamedTuple):
    header: dict[str, Any]
    rows: Rows
    attachments: dict[str, Attachment]


def take(rows: Rows, chosen: Array) -> Rows:
    cells = ranges(rows.starts[chosen], rows.starts[chosen + 1])
    starts = offsets(np.diff(rows.starts)[chosen])
    return Rows(rows.keys[chosen], rows.row[chosen], starts, rows.classes[cells], rows.cell[cells])


def _planes(array: Array) -> bytes:
    """First bytes, then second bytes and so on: like compresses with like."""
    flat = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).ravel()
    return flat.view("u1").reshape(-1, array.itemsize).T.tobytes()


def _from_planes(data: bytes, dtype: str) -> Array:
    kind = np.dtype(dtype)
    if kind.kind not in "biuf":
        raise ValueError(dtype)
    return np.frombuffer(data, "u1").reshape(kind.itemsize, -1).T.copy().view(kind).ravel()


def _zipped(content: Export, small: bool) -> bytes:
    import zipfile

    header, rows, attachments = content
    listed = {
        name: {
            "settings": settings,
            "arrays": {k: [a.dtype.newbyteorder("<").str, a.shape] for k, a in arrays.items()},
        }
        for name, (settings, arrays) in attachments.items()
    }
    shift, cell, step = CLASS_BITS, rows.cell, 0.0
    if small:
        shift, step = _SMALL_SHIFT, float(np.abs(cell).max(initial=1e-9)) ** 0.5 / _LEVELS
        cell = np.rint(np.sign(cell) * np.sqrt(np.abs(cell)) / step)  # finer steps near zero
    gaps = np.diff(rows.keys >> shift, prepend=0)
    columns = gaps, rows.row, np.diff(rows.starts), rows.classes, cell
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive:
        header = {**header, "shift": shift, "step": step, "attachments": listed}
        archive.writestr("searchnb.json", json.dumps(header))
        for (name, dtype), column in zip(_ARRAYS.items(), columns, strict=True):
            array = column.astype("i1" if small and name == "cell" else dtype)
            archive.writestr(name, _planes(array))
        for name, attachment in attachments.items():
            for key, array in attachment.arrays.items():
                archive.writestr(f"{name}/{key}", _planes(array))
    return buffer.getvalue()


def _attachments(scorer: Scorer, room: int | None = None) -> dict[str, Attachment]:
    attachments = scorer.further.attachments(room) if scorer.further else {}
    if scorer.corrections:
        attachments["corrections"] = Attachment(
            {"labels": list(scorer.corrections.values())},
            {"signatures": np.array(list(scorer.corrections), np.int64)},
        )
    if scorer.head:
        attachments["head"] = Attachment(scorer.head.parameters, {"priors": scorer.head.priors})
    if scorer.assurance:
        settings, arrays = scorer.assurance.curves().packed()
        settings["stored"] = scorer.assurance.thresholds
        attachments["precision"] = Attachment(settings, arrays)
    return attachments


def export(scorer: Scorer, path: str, max_size: int | None) -> int:
    snapshot = scorer.corpus
    assert isinstance(snapshot, Snapshot)
    parts = [take(part, np.flatnonzero(part.row)) for part in scorer.all_rows()[0]]
    keys, row, _, classes, cell = (np.concatenate(column) for column in zip(*parts, strict=True))
    rows = Rows(
        keys, row, offsets(np.concatenate([np.diff(p.starts) for p in parts])), classes, cell
    )
    header = {
        "format": _FORMAT,
        "info": snapshot.describe(),
        "commit": snapshot.manifest.commit,
        "labels": scorer.labels,
        "fingerprint": scorer.analyzer.fingerprint,
        "terms": scorer.class_terms.tolist(),
    }
    content = Export(header, rows, _attachments(scorer))
    data = _zipped(content, small=False)
    if max_size is not None and len(data) > max_size:
        content = content._replace(attachments=_attachments(scorer, max_size // 2))
        data = _shrunk(content, _worth(scorer, rows), max_size)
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


def _shrunk(content: Export, worth: Array, max_size: int) -> bytes:
    rows, ranked = content.rows, np.argsort(-worth, kind="stable")
    count = len(ranked)
    while count:
        chosen = np.sort(ranked[:count])
        chosen = chosen[group_starts(rows.keys[chosen] >> _SMALL_SHIFT)[:-1]]
        data = _zipped(content._replace(rows=take(rows, chosen)), small=True)
        if len(data) <= max_size:
            return data
        count = int(count * min(max_size / len(data), 0.97))
    raise InputError(f"no export fits in {max_size:,} bytes; raise the maximum size")


def load(path: str) -> Export:
    """Read a file of any format so far. One of `UNSOUND` means that it is no intact export."""
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            if unpacked > _MOST_RATIO * os.path.getsize(path) + (16 << 20):
                raise ValueError(path)
            header = json.loads(archive.read("searchnb.json"))
            if header["format"] > _FORMAT:
                raise CollectionError(f"{path} has a newer format than this searchnb; upgrade it")
            if header["format"] == 1:
                header["labels"], header["attachments"] = list(header["info"]["classes"]), {}
                header["terms"] = [terms[:3] for terms in header["terms"]]
            shapes.require(header, _HEADER)
            if not {"documents", "classes"} <= header["info"].keys() or not header["labels"]:
                raise ValueError(path)
            types = {**_ARRAYS, "cell": "i1"} if header["step"] else _ARRAYS
            gaps, row, lengths, classes, cell = (
                _from_planes(archive.read(name), dtype) for name, dtype in types.items()
            )
            attachments = {
                name: Attachment(
                    listed["settings"],
                    {
                        key: _from_planes(archive.read(f"{name}/{key}"), dtype).reshape(shape)
                        for key, (dtype, shape) in listed["arrays"].items()
                    },
                )
                for name, listed in header["attachments"].items()
            }
    except zipfile.BadZipFile:
        raise ValueError(path) from None
    if header["step"]:
        cell = np.sign(cell) * (cell * header["step"]) ** 2
    rows = Rows(gaps.cumsum() << header["shift"], row, offsets(lengths), classes.astype("i4"), cell)
    # The kernels check no bounds, so a stranger's file is checked here.
    width = len(header["labels"])
    if not (
        len(gaps) == len(row) == len(lengths)
        and rows.starts[-1] == len(classes) == len(cell)
        and lengths.all()
        and np.shape(header["terms"]) == (1, 3, width)
        and classes.max(initial=0) < width * (1 + PEAKS if "head" in attachments else 1)
        # A row's peaks come after its cells.
        and (np.diff(2 * owners(rows.starts) + (classes >= width)) >= 0).all()
    ):
        raise ValueError(path)
    return Export(header, rows, attachments)
