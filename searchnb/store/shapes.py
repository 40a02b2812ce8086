"""Checks stored JSON. A checksum shows that a file is whole, and not that its writer was searchnb.

A shape is a type, a function that says whether a value will do, a list with the shape of every
item, a tuple with that of each item, or a dict with those of the keys that may be there. There,
the key `str` stands for every other.
"""

import math
from typing import Any

# What code raises when it is given a value of the wrong shape.
UNSOUND = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


def count(value: Any) -> bool:
    """Small enough for numpy to add many."""
    return type(value) is int and 0 <= value < 1 << 52


def number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def require(value: Any, shape: Any) -> Any:
    """Returns the value, or raises ValueError."""
    if isinstance(shape, dict) and isinstance(value, dict):
        for key, item in value.items():
            require(item, shape.get(key, shape.get(str, object)))
    elif isinstance(shape, list | tuple) and isinstance(value, list | tuple):
        shapes = shape * len(value) if isinstance(shape, list) else shape
        for item, wanted in zip(value, shapes, strict=True):
            require(item, wanted)
    elif not (
        isinstance(value, shape) if isinstance(shape, type) else callable(shape) and shape(value)
    ):
        raise ValueError(f"{value!r:.40} has the wrong shape")
    return value
