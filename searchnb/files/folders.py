"""Which files of a folder belong to which class, or why that is in doubt."""

import os
import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from searchnb.errors import InputError
from searchnb.files.archives import Folder, archive_folder, disk_folder
from searchnb.files.delimited import FASTTEXT, are_labels
from searchnb.files.detecting import encoding_of, usual_encoding
from searchnb.files.formats import ARCHIVES, named_format, recognised
from searchnb.files.inputs import STDIN, DiskFile, File, Source, ending_of, file_of, unpacked_name
from searchnb.files.options import ReadOptions

_NOT_TEXT = re.compile(
    r"\.(docx?|pptx?|pdf|odt|rtf|wps|zip|rar|7z|tar|tgz|jpe?g|png|gif|bmp|webp|mp[34]|exe|db"
    r"|seg|toc|pkl|np[yz]|bin|arrow)"
)
_TEXT = re.compile(r"|\.(txt|text|md|html?|xml|eml|log|dat|utf-?8|gbk?|rst|bak|\d+)")
_NOTES = re.compile(
    r"(readme|licen[cs]e|changelog).*|说明|class(es|_?list|_?names)?|labels?(_?(list|map|names))?"
    r"|categories|stop_?words|vocab|dataset_(info|infos|dict)|metadata|类别|标签|停用词",
    re.IGNORECASE,
)
_SPLITS = {
    "train": re.compile(r"(?<![a-z])train(ing|set|data)?(?![a-z])|训练|訓練"),
    "test": re.compile(r"(?<![a-z])test(ing|set|data)?(?![a-z])|测试|測試"),
    "dev": re.compile(r"(?<![a-z])(dev|val|valid|validation|eval)(set)?(?![a-z])|验证|驗證|开发集"),
}
_PEEK = 16_384  # bytes


class Part(NamedTuple):
    """One file, and how to read it: as a `document`, as `lines`, as a `table`, or `not` at all."""

    file: File
    label: str | None
    how: str


class Layout(NamedTuple):
    kind: str  # in words
    parts: list[Part]


def innermost_file(given: str) -> tuple[str, list[str]]:
    """The part of a path that is on disk, and the steps that lead on from it into an archive."""
    path, inner = given, list[str]()
    while not os.path.exists(path) and os.path.dirname(path) not in ("", path):
        path, step = os.path.split(path)
        inner = [step, *inner] if step else inner
    if given != STDIN and (not os.path.exists(path) or (inner and not os.path.isfile(path))):
        raise InputError(f"no file or folder {given}")
    return path, inner


def located(given: Source, encoding: str | None, stack: ExitStack) -> File | Folder:
    """What a source names. A path may lead on into an archive: `corpus.zip/train`."""
    source, inner = (given, []) if isinstance(given, File) else innermost_file(os.fspath(given))
    if isinstance(source, str) and source != STDIN and os.path.isdir(source):
        return disk_folder(source)
    file, format = recognised(file_of(source))
    found = archive_folder(file, format, encoding, stack) if format in ARCHIVES else file
    for step in inner:
        below = found.folders.get(step) or found.files.get(step) if type(found) is Folder else None
        if below is None:
            raise InputError(f"no file or folder {given}")
        found = below
    if isinstance(found, Folder):
        files = [file for file in found.every_file() if not _is_note(file)]
        if len(files) == 1 and (named_format(files[0].name) or files[0] in found.files.values()):
            return files[0]
    return found


def _label(path: str) -> str:
    """macOS decomposes accents in file names."""
    return unicodedata.normalize("NFC", os.path.basename(os.path.abspath(path)))


def file_label(name: str) -> str:
    return os.path.splitext(unpacked_name(_label(name)))[0]


def _is_note(file: File) -> bool:
    return bool(_NOTES.fullmatch(file_label(file.name)))


def _is_table(file: File) -> bool:
    return not file.is_pipe and named_format(file.name) is not None


def _is_text(file: File) -> bool:
    return not (file.is_pipe or _is_table(file) or _NOT_TEXT.fullmatch(ending_of(file.name)))


def _command(*paths: str, options: str = "") -> str:
    quoted = (path if re.fullmatch(r"[\w./-]+", path) else shlex.quote(path) for path in paths)
    return f"`searchnb index {' '.join(quoted)}{options}`"


def class_parts(folder: Folder, label: str | None, options: ReadOptions) -> list[Part]:
    """Its text files. Its tables are read only if it holds nothing else."""
    files = list(folder.every_file())
    texts = [_is_text(file) for file in files]
    if options.says_table or not any(
        t and not _is_note(f) for f, t in zip(files, texts, strict=True)
    ):
        tables = _tables(files, label, options)
        if any(part.how == "table" for part in tables):
            return tables
    how = "lines" if options.lines else "document"
    return [Part(f, label, how if text else "not") for f, text in zip(files, texts, strict=True)]


def _tables(files: Iterable[File], label: str | None, options: ReadOptions) -> list[Part]:
    def wanted(file: File) -> bool:
        return not _is_note(file) and (_is_table(file) or (options.says_table and _is_text(file)))

    return [Part(file, label, "table" if wanted(file) else "not") for file in files]


def _refuse_splits(folder: Folder, entries: Sequence[File | Folder]) -> None:
    """A class may be called `train`, but not in the company of `test` and little else."""
    splits = {
        kind: [entry for entry in entries if pattern.search(_label(entry.name).lower())]
        for kind, pattern in _SPLITS.items()
    }
    found = [entry for same in splits.values() for entry in same]
    tables = any(isinstance(entry, File) and _is_table(entry) for entry in found)
    deep = any(isinstance(entry, Folder) and entry.folders for entry in found)
    several = sum(map(bool, splits.values())) > 1
    if several and (tables or deep or 2 * len(found) >= len(entries)):
        names = ", ".join(_label(entry.name) for entry in found[:6])
        insist = "folders" if isinstance(found[0], Folder) else "lines"
        raise InputError(
            f"{folder.name} holds the splits of a corpus ({names}); name the one you mean, as in "
            f"{_command(found[0].name)}"
            + f", or give --format {insist} if they are classes"
            * (not tables)
        )


def folder_layout(folder: Folder, options: ReadOptions) -> Layout:
    if options.label is not None:
        return Layout("one class", class_parts(folder, options.label, options))
    folders = [inner for inner in folder.folders.values() if any(inner.every_file())]
    files = list(folder.files.values())
    loose = [file for file in files if (_is_text(file) or _is_table(file)) and not _is_note(file)]
    if options.format != "folders":
        if options.format != "lines":
            _refuse_splits(folder, [*folders, *loose])
        if len(folders) == 1 and not loose:
            return _wrapped(folder, folders[0], options)
        if not folders:
            return _flat(folder, loose, options)
        if len(folders) <= max(1, len(loose)):
            if len(folders) == 1 and all(map(_is_text, loose)):
                return _one_class(folder, options)
            raise InputError(
                f"{folder.name} holds both files and folders; give --label if it is one class, "
                "--format folders if the folders are the classes, or name the files to read"
            )
        _refuse_deeper_classes(folder, folders)
    parts = [part for inner in folders for part in class_parts(inner, _label(inner.name), options)]
    return Layout("a folder for each class", parts + [Part(file, None, "not") for file in files])


def _one_class(folder: Folder, options: ReadOptions) -> Layout:
    label = re.sub(r"(?i)\.(zip|tar|tar\.\w+|tgz)$", "", _label(folder.name))
    return Layout("one class", class_parts(folder, label, options))


def _refuse_deeper_classes(folder: Folder, folders: list[Folder]) -> None:
    """The same names under several folders may be the classes. Years and months are not."""
    bare = [inner for inner in folders if not any(map(_is_text, inner.files.values()))]
    names = Counter(name for inner in bare for name in inner.folders)
    shared = [name for name, count in names.items() if count > 1 and not re.match(r"\d{4}", name)]
    if len(shared) > 1:
        raise InputError(
            f"are the classes of {folder.name} its folders, or the folders in those "
            f"({', '.join(shared[:4])})? Give --format folders for the first; for the second, run "
            + _command(*(inner.name for inner in bare))
        )


def _wrapped(folder: Folder, inner: Folder, options: ReadOptions) -> Layout:
    """Archives wrap their content in a folder. On disk, a lone folder may as well be one class."""
    kind, parts = folder_layout(inner, options)
    sure = folder.packed or _label(inner.name) == _label(folder.name)
    if not sure and kind not in ("one class", "tables"):
        raise InputError(
            f"is {inner.name} one class, or does it hold the classes? Give --format folders "
            f"for the first; for the second, run {_command(inner.name)}"
        )
    return Layout(kind, parts + [Part(file, None, "not") for file in folder.files.values()])


def _flat(folder: Folder, loose: list[File], options: ReadOptions) -> Layout:
    """A folder of files: tables, a list for each class, or one class's documents."""
    files, tables = list(folder.files.values()), list(filter(_is_table, loose))
    if options.says_table or (tables and len(tables) == len(loose)):
        lists = [f for f in files if _is_note(f) and re.match("(?i)class|label", _label(f.name))]
        if tables and lists:
            raise InputError(
                f"{folder.name} holds tables beside a list of classes ({_label(lists[0].name)}); "
                f"name the tables, as in {_command(tables[0].name)}"
            )
        return Layout("tables", _tables(files, None, options))
    if tables:
        raise InputError(
            f"{folder.name} holds both tables and other files; name the tables, as in "
            f"{_command(tables[0].name)}, or give --label if the others are one class"
        )
    labels = _file_labels(folder, loose)
    if labels is None and options.format == "lines":
        labels = [file_label(file.name) for file in loose]
    if labels is None or (options.format != "lines" and not _are_lists(folder, loose, options)):
        if len(set(labels or ())) > 1 and labels != [file_label(file.name) for file in loose]:
            parts = [
                Part(f, label, "document") for f, label in zip(loose, labels or (), strict=True)
            ]
            return Layout("classes in the extension", parts + _others(files, loose))
        return _one_class(folder, options)
    parts = [Part(file, label, "lines") for file, label in zip(loose, labels, strict=True)]
    return Layout("a file for each class", parts + _others(files, loose))


def _others(files: list[File], used: list[File]) -> list[Part]:
    taken = set(used)
    return [Part(file, None, "not") for file in files if file not in taken]


def _file_labels(folder: Folder, texts: list[File]) -> list[str] | None:
    """The class that each file's name gives, or None if they are numbered or many."""
    stems = [file_label(file.name) for file in texts]
    endings = [ending_of(file.name) for file in texts]
    if len(set(endings)) > 1 and not any(map(_TEXT.fullmatch, set(endings))):
        if len(set(stems)) == 1 or 2 * len(set(endings)) <= len(texts):
            return [os.path.splitext(unpacked_name(_label(f.name)))[1][1:] for f in texts]
        first = texts[0].name
        raise InputError(
            f"are the classes of {folder.name} in its files' names or in their extensions? "
            f"Index each by itself, as in {_command(first, options=f' --label {endings[0][1:]}')}"
        )
    numbered = sum(any(map(str.isdigit, stem)) for stem in stems)
    return None if not texts or len(texts) > 300 or 2 * numbered > len(stems) else stems


def _are_lists(folder: Folder, texts: list[File], options: ReadOptions) -> bool:
    """Files with a document on each line, against files that are documents of one line."""
    heads = []
    for file in sorted(texts[:300], key=lambda file: file.place):
        data = file.head(_PEEK)
        encoding = options.encoding or encoding_of(data, False) or "latin-1"
        heads.append(data.decode(encoding, "replace").strip().splitlines()[:100])
        if _looks_labelled(heads[-1]):
            format = "fasttext" if FASTTEXT.search(heads[-1][0]) else "tsv"
            raise InputError(
                f"{file.name} seems to hold labels of its own; give --format {format} to read "
                "each file as a table, or --format lines if each is a class"
            )
    if all(len(head) <= 1 for head in heads) and not options.lines:
        return False
    rows = [row for head in heads for row in head]
    prose = sum(not row.strip() or len(row) > 200 for row in rows) > len(rows) / 3
    if (prose and not options.lines) or len(texts) == 1:
        raise InputError(
            f"is {folder.name} one class, or a file for each class? "
            "Give --label, or else --format lines"
        )
    return True


def _looks_labelled(lines: list[str]) -> bool:
    rows = [line.split("\t") for line in lines if line.strip()]
    if len(rows) > 1 and all(len(row) > 1 for row in rows[:-1]):
        columns = zip(*(row for row in rows if len(row) > 1), strict=False)
        return any(are_labels(list(c)) or 2 * len(set(c)) <= len(c) for c in columns)
    return bool(lines and FASTTEXT.search(lines[0]))


def neighbours_encoding(parts: list[Part]) -> str | None:
    """The encoding of an even sample of a folder's files, if they share one that is not Unicode."""
    files = [part.file for part in parts if part.how != "not"]
    sample = sorted(files[:: len(files) // 64 + 1], key=lambda file: file.place)
    binary = ("xlsx", "xls", "ods", "parquet")
    heads = [file.head(1024) for file in sample if named_format(file.name) not in binary]
    return usual_encoding(heads) if len(heads) > 1 else None


def portable(part: Part) -> Part | None:
    """The part as another process can read it, if one can."""
    if isinstance(part.file, DiskFile):
        file = DiskFile(part.file.name, os.path.abspath(part.file.path))
        file.size = 0 if part.how == "not" else os.path.getsize(file.path)
        return part._replace(file=file)
    return part._replace(file=DiskFile(part.file.name)) if part.how == "not" else None
