"""JSON that is shallow enough to work with. Python parses deeper values than it can then write."""

import json
from typing import Any

DEEPEST = 100

_decode = json.JSONDecoder().raw_decode


def _shallow(value: Any, characters: int) -> Any:
    level = [value] if characters > 2 * DEEPEST and isinstance(value, dict | list) else []
    for _ in range(DEEPEST):
        if not level:
            return value
        contents = (outer.values() if isinstance(outer, dict) else outer for outer in level)
        level = [inner for items in contents for inner in items if type(inner) in (dict, list)]
    raise ValueError("nested too deeply")


def load(text: str) -> Any:
    """As `json.loads`. Too deep a value is a `ValueError` or a `RecursionError`."""
    return _shallow(json.loads(text), len(text))


def load_at(text: str, start: int) -> tuple[Any, int]:
    """As `load`, of the value that starts there. Also gives its end."""
    value, end = _decode(text, start)
    return _shallow(value, end - start), end
