"""Which files of a folder belong to which class."""

import itertools
import os
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from searchnb.errors import InputError
from searchnb.files.decoding import lines
from searchnb.files.formats import named_format
from searchnb.files.options import ReadOptions

_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "icon\r"}
_NOT_TEXT = [
    ".doc",
    ".docx",
    ".xls",
    ".xlsx",
    ".ppt",
    ".pptx",
    ".pdf",
    ".odt",
    ".rtf",
    ".wps",
    ".zip",
    ".rar",
    ".7z",
    ".xz",
    ".bz2",
    ".tar",
    ".jpg",
    ".jpeg",
    ".png",
    ".gif",
    ".bmp",
    ".webp",
    ".mp3",
    ".mp4",
    ".exe",
    ".db",
    ".seg",
    ".toc",
]


class Part(NamedTuple):
    """One file, and how to read it: as a `document`, as `lines`, as a `table`, or `not` at all."""

    path: str
    label: str | None
    how: str


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            kept = [e for e in entries if not e.name.startswith((".", "~$"))]
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from error
    return sorted((e for e in kept if e.name.lower() not in _LITTER), key=lambda e: e.name)


def _files(folder: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real not in above:  # a link back to a parent
        for entry in _entries(folder):
            yield from _files(entry.path, (*above, real)) if entry.is_dir() else [entry.path]


def class_parts(folder: str, label: str, options: ReadOptions) -> list[Part]:
    how = "lines" if options.lines else "document"
    return [Part(path, label, how if _is_text(path) else "not") for path in _files(folder)]


def _is_text(path: str) -> bool:
    return os.path.isfile(path) and os.path.splitext(path)[1].lower() not in _NOT_TEXT


def _label(path: str) -> str:
    """macOS decomposes accents in file names."""
    return unicodedata.normalize("NFC", os.path.basename(os.path.abspath(path)))


def file_label(path: str) -> str:
    return os.path.splitext(_label(path).removesuffix(".gz"))[0]


def folder_parts(folder: str, options: ReadOptions) -> list[Part]:
    entries = _entries(folder)
    if os.path.exists(os.path.join(folder, "write.lock")):
        raise InputError(f"{folder} is a collection; name it with -i, or use `searchnb merge`")
    if options.label is not None:
        return class_parts(folder, options.label, options)
    folders = [entry.path for entry in entries if entry.is_dir()]
    files = [entry.path for entry in entries if not entry.is_dir()]
    texts = [path for path in files if _is_text(path)]
    loose = [path for path in texts if not file_label(path).lower().startswith(("readme", "licen"))]
    if folders and (not loose or len(folders) > max(1, len(loose))):
        parts = [part for path in folders for part in class_parts(path, _label(path), options)]
        return parts + [Part(path, None, "not") for path in files]
    if len(folders) > 1:
        raise InputError(
            f"{folder} holds both files and folders; give --label if it is one class, "
            "or name its class folders one by one"
        )
    if not folders and files and all(map(named_format, files)):
        return [Part(path, None, "table") for path in files]
    if not folders and _one_file_a_class(folder, loose, options):
        return [Part(p, file_label(p), "lines" if p in loose else "not") for p in files]
    return class_parts(folder, _label(folder), options)


def _one_file_a_class(folder: str, texts: list[str], options: ReadOptions) -> bool:
    """A folder of LABEL.txt files, against one class whose files are documents.

    Documents' files are numbered, or many, or one line each. Labels' files are named lists.
    """
    if options.format == "lines":
        return True
    stems = [file_label(path) for path in texts]
    numbered = sum(any(map(str.isdigit, stem)) for stem in stems)
    if not texts or len(texts) > 300 or 2 * numbered > len(stems):
        return False
    starts = (itertools.islice(lines(path, options.encoding), 100) for path in texts)
    heads = ["\n".join(start).strip().splitlines() for start in starts]
    if all(len(head) <= 1 for head in heads) and not options.lines:
        return False
    rows = [row for head in heads for row in head]
    prose = sum(not row.strip() or len(row) > 200 for row in rows) > len(rows) / 3
    if (prose and not options.lines) or len(texts) == 1:
        raise InputError(
            f"is {folder} one class, or a file for each class? Give --label, or else --format lines"
        )
    return True
