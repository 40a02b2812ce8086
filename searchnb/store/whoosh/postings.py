"""Writes Whoosh's posting lists. Each block is two pickles, which are spelled out byte by byte."""

import numpy as np

from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import Kernel, light_helper

_BLOCK = 128
_MAGIC = int.from_bytes(b"W3Bl", "little")
# Pickle's opcodes.
_MARK, _TUPLE, _STOP, _NONE, _BYTES, _INT8, _INT16, _INT32 = b"(t.NBKMJ"


@light_helper
def _little(out: Array, at: int, value: int, size: int) -> int:
    for i in range(size):
        out[at + i] = (value >> 8 * i) & 255
    return at + size


@light_helper
def _big(out: Array, at: int, value: int) -> int:
    for i in range(4):
        out[at + i] = (value >> 24 - 8 * i) & 255
    return at + 4


@light_helper
def _number(out: Array, at: int, value: int) -> int:
    size = 1 if value < 1 << 8 else 2 if value < 1 << 16 else 4
    out[at] = _INT8 if size == 1 else _INT16 if size == 2 else _INT32
    return _little(out, at + 1, value, size)


@light_helper
def _opcode(out: Array, at: int, opcode: int) -> int:
    out[at] = opcode
    return at + 1


@Kernel
def write_postings(
    starts: Array, numbers: Array, weights: Array, extremes: Array
) -> tuple[Array, Array]:
    """The bytes of all lists, and where each starts.

    Term t is in the documents `numbers[starts[t]:starts[t + 1]]`. Its `extremes` are its largest
    weight and its shortest and longest document, which are valid bounds for each of its blocks.
    """
    terms = len(starts) - 1
    out = np.empty(50 * (terms + len(numbers) // _BLOCK) + 14 * len(numbers), np.uint8)
    places, at = np.zeros(terms + 1, np.int64), 0
    for term in range(terms):
        at, heaviest = _little(out, at, _MAGIC, 4), int(extremes[term, 0])
        for first in range(starts[term], starts[term + 1], _BLOCK):
            end, head = min(first + _BLOCK, int(starts[term + 1])), at
            # The count, the last document, the weight, the compression level, and the lengths.
            at = _opcode(out, at + 4, _MARK)
            for value in (end - first, int(numbers[end - 1]), heaviest, 0):
                at = _number(out, at, value)
            at = _number(out, _number(out, at, int(extremes[term, 1])), int(extremes[term, 2]))
            at = _opcode(out, _opcode(out, at, _TUPLE), _STOP)
            # The gaps between documents, their weights unless all are 1, and those again as bytes.
            at = _opcode(out, _opcode(out, at, _MARK), _MARK)
            for i in range(first, end):
                at = _number(out, at, int(numbers[i] - (numbers[i - 1] if i > first else 0)))
            at = _opcode(out, _opcode(out, at, _TUPLE), _NONE if heaviest == 1 else _MARK)
            if heaviest > 1:
                for i in range(first, end):
                    at = _number(out, at, int(weights[i]))
                at = _opcode(out, at, _TUPLE)
            at = _little(out, _opcode(out, at, _BYTES), 4 * (end - first), 4)
            for i in range(first, end):
                at = _big(out, at, int(weights[i]))
            at = _opcode(out, _opcode(out, at, _TUPLE), _STOP)
            size = at - head - 4
            _big(out, head, size if end < starts[term + 1] else -size)
        places[term + 1] = at
    return out[:at], places
