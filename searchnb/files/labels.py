"""What a cell says about a document's classes: one label, a list, joined labels, or a flag."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from searchnb.documents import valid_name
from searchnb.errors import InputError
from searchnb.files.grids import ErrorCell, cell_text
from searchnb.files.nesting import load

SEPARATORS = ",，;；|#、"
SHEET_ID = "pool_id"  # the column by which a sheet from `suggest` is known
NO_CLASS_CELL = "(no class)"  # as a sheet's drop-down offers it

_ERROR = re.compile(r"#(N/A|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!)")
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
_STRING = r"""'[^']*'|"[^"]*\""""
_PYTHON_LIST = re.compile(rf"[\[({{]\s*(?:(?:{_STRING}|-?\d+(?:\.\d+)?+)[\s,]*+)*+[\])}}]")
_FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "y", "x", "是", "√", "✓"), True),
    **dict.fromkeys(("0", "0.0", "false", "no", "n", "", "否"), False),
}


def flag(cell: Any) -> bool | None:
    """Whether a cell in a label's own column is ticked, or None if it is no such cell."""
    return _FLAGS.get(cell_text(cell).strip().lower())


def _parsed(text: str) -> Any:
    """A list or an object that JSON, Python or numpy wrote into a cell; else the text."""
    with suppress(ValueError, RecursionError):
        return load(text)
    if _PYTHON_LIST.fullmatch(text) and (text[0] == "[" or re.search("""[,'"]""", text)):
        return [item.strip("'\"") for item in re.findall(rf"{_STRING}|-?[\d.]+", text)]
    if text[0] + text[-1] == "[]" and "," in text:
        return text[1:-1].split(",")
    return text


def _listed(value: Any) -> list[Any]:
    """The labels of a list, or of the objects in which labelling tools wrap them."""
    if isinstance(value, Mapping):
        if isinstance(value.get("taxonomy"), list):
            return ["/".join(map(str, path)) for path in value["taxonomy"]]
        key = next((key for key in ("choices", "label", "name") if key in value), None)
        if key is not None and "start" not in value:
            return _listed(value[key])
        if None in map(flag, value.values()):
            raise InputError(f"the label is {value!r:.40}, which names no class")
        return [label for label, ticked in value.items() if flag(ticked)]
    if isinstance(value, str | bytes) or not isinstance(value, Iterable) or hasattr(value, "value"):
        return [value]
    items = list(value)
    if any(isinstance(item, list | tuple) for item in items):
        raise InputError(f"the label is {value!r:.40}, which marks spans and not the whole text")
    return [label for item in items for label in _listed(item)]


def joined(labels: Sequence[str]) -> str:
    """Labels in one cell, as sources are read: with commas, or as a list if one holds a comma."""
    if any("," in label for label in labels):
        return json.dumps(list(labels), ensure_ascii=False)
    return ",".join(labels)


def separator_in(cells: Iterable[str]) -> str | None:
    """The separator that these label cells show to stand between labels, if any."""
    reader = LabelReader(None, None, exact=False)
    try:
        for cell in cells:
            reader.labels(cell)
    except JoinedError as error:
        return error.separator if error.separator in SEPARATORS else None
    except InputError:  # it is reported later, with its line
        return None
    return None


class JoinedError(InputError):
    def __init__(self, label: str, separator: str) -> None:
        super().__init__(
            f"{label!r:.40} looks like several labels; give --multi-label and --label-separator "
            f"{separator!r}, or --label-separator '' if it is one"
        )
        self.label, self.separator = label, separator


class LabelReader:
    """Reads one table's label cells. With `exact`, a string is a label just as it stands."""

    def __init__(self, separator: str | None, no_class: str | None, *, exact: bool) -> None:
        self._separator, self._no_class, self._exact = separator, no_class, exact
        self._known: dict[str, tuple[str, ...] | None] = {}
        self._whole: set[str] = set()
        self._holders: dict[str, list[tuple[str, str, int]]] = {}  # of a part of a label

    def labels(self, cell: Any) -> tuple[str, ...] | None:
        """Sorted; empty if the cell says that there is no class; None if it says nothing."""
        if type(cell) is not str:
            return self._read(cell)
        if cell not in self._known:
            self._known[cell] = self._read(cell)
        return self._known[cell]

    def _read(self, cell: Any) -> tuple[str, ...] | None:
        if self._exact and isinstance(cell, str) and cell:
            return (valid_name(cell, "label"),)
        if isinstance(cell, str) and cell.lstrip().startswith(("[", "{", "(")):
            cell = _parsed(cell.strip())
        items = _listed(cell)
        if len(items) != 1 or items[0] is not cell:
            names = list(map(self._name, items))
        elif not (name := self._name(cell)):
            return () if self._no_class == "" else None
        elif self._separator:
            names = list(map(self._name, name.split(self._separator)))
        else:
            names = [name]
            if self._separator is None and name not in self._whole:
                self._refuse_joined(valid_name(name, "label"))
        none = "", self._no_class, NO_CLASS_CELL
        kept = {valid_name(name, "label") for name in names if name not in none}
        return tuple(sorted(kept))

    def _name(self, item: Any) -> str:
        if self._exact:
            return cell_text(item)
        name = cell_text(item).strip()
        if isinstance(item, ErrorCell) or _ERROR.fullmatch(name):
            raise InputError(f"the label is the spreadsheet error {name}")
        return match[1] if (match := _WHOLE_NUMBER.fullmatch(name)) else name

    def _refuse_joined(self, label: str) -> None:
        """`a|b` is two labels if `a` also stands alone, or `b` also stands first.

        `sport|golf` beside `sport|tennis` is not, and nor is `C#` or `TCP/IP`.
        """
        self._whole.add(label)
        if tight := re.search(r"[^\s\d](,)\S|\S(,)[^\s\d]|\S(，)\S|^\d\d?(,)\d\d?\b", label):
            raise JoinedError(label, tight[tight.lastindex or 0])
        for separator in f"{SEPARATORS}/+ ":
            parts = [part.strip() for part in label.split(separator)]
            if len(parts) > 1 and all(parts):
                for place, part in enumerate(parts):
                    self._holders.setdefault(part, []).append((label, separator, place))
                self._judge(label, separator)
        for holder, separator, _ in self._holders.get(label, ()):
            self._judge(holder, separator)

    def _judge(self, label: str, separator: str) -> None:
        parts = [part.strip() for part in label.split(separator)]
        alone = [part in self._whole for part in parts]
        if separator not in SEPARATORS:  # these are common within names, so they need more
            if all(alone):
                raise JoinedError(label, separator)
            return
        places = ({p for _, s, p in self._holders[part][:50] if s == separator} for part in parts)
        if any(alone) or any(0 in own and len(own) > 1 for own in places):
            raise JoinedError(label, separator)
