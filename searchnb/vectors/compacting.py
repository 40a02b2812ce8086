"""Makes the compact table from a published file of word vectors.

Published files list the commonest words first. That order decides which words are kept, and how
much each weighs in a text.
"""

import hashlib
import os
from contextlib import closing
from functools import lru_cache

import numpy as np

from searchnb.errors import InputError
from searchnb.runtime.arrays import Array
from searchnb.store.embedding import WORD_VECTORS, Embedding
from searchnb.text.normalise import normaliser
from searchnb.vectors.scaling import unit
from searchnb.vectors.word2vec import read_word_vectors
from searchnb.vectors.words import FIRST_IDEOGRAPH, WordTable, keys_of

MOST_WORDS = 200_000
_RAREST = 20_000  # words from this rank on weigh the same
_ONE_CHARACTER = 0.65  # the weight of a word of one ideograph, which has many meanings
# Each vector is drawn towards its nearest few among the commonest words, whose vectors are the
# surest. A table with fewer than that has no near neighbours to offer.
_COMMON, _NEIGHBOURS, _PULL = 8_000, 8, 1.2
_CHUNK = 256


def _read(path: str) -> tuple[list[str], Array, Array]:
    """The first usable words, each word's row, and the distinct vectors."""
    rows: dict[str, int] = {}
    vectors: dict[bytes, int] = {}
    normalise = normaliser().normalise
    with closing(read_word_vectors(path)) as entries, np.errstate(over="ignore", invalid="ignore"):
        for spelled, vector in entries:
            word = normalise(spelled)
            usable = any(map(str.isalnum, word)) and word.split() == [word] and word not in rows
            if usable and 0 < vector @ vector < np.inf:
                rows[word] = vectors.setdefault(vector.tobytes(), len(vectors))
                if len(rows) == MOST_WORDS:
                    break
    if len(vectors) < 2:
        raise InputError(f"cannot read word vectors from {path}: it has fewer than two usable ones")
    table = np.frombuffer(b"".join(vectors), np.float32).reshape(len(vectors), -1)
    return list(rows), np.fromiter(rows.values(), np.int64), table


def _evened_out(vectors: Array, frequencies: Array) -> Array:
    """Without what all running text shares, and with the strongest directions damped."""
    shares = (frequencies / frequencies.sum()).astype(np.float32)
    vectors = vectors - shares @ vectors
    variances, axes = np.linalg.eigh(((vectors.T * shares) @ vectors).astype(float))
    damping = (variances / max(variances.mean(), 1e-12) + 0.01) ** -0.25
    evened: Array = vectors @ (axes * damping).astype(np.float32)
    return evened


def _smoothed(vectors: Array) -> Array:
    if len(vectors) < _COMMON:
        return vectors
    common, result = unit(vectors[:_COMMON]), vectors.copy()
    for start in range(0, len(vectors), _CHUNK):
        alike = vectors[start : start + _CHUNK] @ common.T
        for _ in range(_NEIGHBOURS):
            nearest = alike.argmax(axis=1)
            alike[np.arange(len(alike)), nearest] = -np.inf
            result[start : start + _CHUNK] += _PULL / _NEIGHBOURS * vectors[nearest]
    return result


@lru_cache(maxsize=1)
def _compacted(path: str, _stamp: tuple[int, ...]) -> tuple[Embedding, WordTable]:
    words, rows, vectors = _read(path)
    keys, ranks = keys_of(words), np.arange(len(words))
    identity = hashlib.sha256()
    for array in keys, rows, vectors:
        identity.update(array.data)
    vectors = _smoothed(_evened_out(unit(vectors), np.bincount(rows, 1 / (ranks + 100))))
    steps = np.maximum(np.abs(vectors).max(axis=1), 1e-9) / 127
    single = [len(word) == 1 and ord(word) >= FIRST_IDEOGRAPH for word in words]
    weights = np.log(np.minimum(ranks, _RAREST) + 2) * np.where(single, _ONE_CHARACTER, 1)
    weights *= steps[rows]
    order = np.argsort(keys)
    table = WordTable(
        keys[order],
        rows[order],
        np.ceil(weights[order] / weights.max() * 4000),
        np.rint(vectors / steps[:, None]),
    )
    name = os.path.basename(path)
    return Embedding(WORD_VECTORS, name, table.dimensions, identity.hexdigest()[:16]), table


def compacted(path: str) -> tuple[Embedding, WordTable]:
    """The last file's table is remembered, for a program that makes many collections."""
    status = os.stat(path)
    return _compacted(os.path.abspath(path), (status.st_mtime_ns, status.st_size))
