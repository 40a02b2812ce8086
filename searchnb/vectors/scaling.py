"""Vectors at length one, and in the fixed point in which they are stored."""

import numpy as np

from searchnb.runtime.arrays import Array

UNIT = 32_767  # the length of a stored vector, whose numbers then fit 16 bits


def squared_lengths(vectors: Array) -> Array:
    squares: Array = np.vecdot(vectors, vectors)
    return squares


def unit(vectors: Array) -> Array:
    """Each row at length one, in single precision. A row of zeros stays so."""
    vectors = vectors.astype(np.float32, copy=False)
    scaled: Array = vectors * ((squared_lengths(vectors) + 1e-24) ** -0.5)[:, None]
    return scaled


def fixed_point(vectors: Array) -> Array:
    """Each row as integers of length `UNIT`, the same on every processor."""
    vectors = vectors.astype(float)
    lengths = np.sqrt(np.cumsum(vectors**2, axis=1)[:, -1:])  # `sum` may add in any order
    rounded: Array = np.rint(vectors * UNIT / np.maximum(lengths, 1e-12))
    return rounded.astype(np.int16)
