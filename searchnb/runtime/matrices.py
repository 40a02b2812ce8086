"""Matrix products that stay on the calling thread.

numpy hands a large product to BLAS, whose threads then spin for a while. While texts are being
classified, that takes the other cores from our own threads, and from whoever asked for one thread.
"""

import numpy as np

from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import Kernel, light_helper

BLOCK = 256  # columns at a time, so that they stay in the processor's cache
_SMALL = 200_000  # multiplications; BLAS wakes no thread for so few


@light_helper
def add_rows(sums: Array, weights: Array, rows: Array, first: int) -> None:
    """Add `weights @ rows`, from column `first` on."""
    fours = len(weights) // 4 * 4
    for i in range(0, fours, 4):
        a, b, c, d = rows[i, first:], rows[i + 1, first:], rows[i + 2, first:], rows[i + 3, first:]
        wa, wb, wc, wd = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for n in range(len(sums)):
            sums[n] += wa * a[n] + wb * b[n] + wc * c[n] + wd * d[n]
    for i in range(fours, len(weights)):
        a, wa = rows[i, first:], weights[i]
        for n in range(len(sums)):
            sums[n] += wa * a[n]


@Kernel
def _product(left: Array, right: Array) -> Array:
    out = np.zeros((len(left), right.shape[1]), np.float32)
    for first in range(0, right.shape[1], BLOCK):
        for row in range(len(left)):
            add_rows(out[row, first : first + BLOCK], left[row], right, first)
    return out


def dot_products(vectors: Array, axes: Array) -> Array:
    """`vectors @ axes.T` in single precision."""
    vectors, axes = (np.ascontiguousarray(a, np.float32) for a in (vectors, axes))
    if (work := len(vectors) * axes.size) < _SMALL:
        return vectors @ axes.T
    return np.ascontiguousarray(_product.sized(work // 4)(axes, vectors.T.copy()).T)
