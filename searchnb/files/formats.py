"""Which format a file is in, by its content and its name, and the file as a grid."""

import itertools
import zipfile

from searchnb.errors import InputError
from searchnb.files.decoding import Text, line_batches
from searchnb.files.delimited import FASTTEXT, delimited_grid, fasttext_grid
from searchnb.files.frames import parquet_grid
from searchnb.files.grids import MAX_ROW, Grid
from searchnb.files.inputs import DiskFile, File, MemoryFile, ending_of, unpacked_name
from searchnb.files.options import ReadOptions
from searchnb.files.records import JSON_START, json_grid
from searchnb.files.workbooks import workbook_grid

ARCHIVES = ("zip", "tar")

_BY_ENDING = {
    **{f".{format}": format for format in ("csv", "tsv", "jsonl", "json", "xlsx", "xls", "ods")},
    ".ndjson": "jsonl",
    ".xlsm": "xlsx",
    ".parquet": "parquet",
    ".pq": "parquet",
}
_SIGNS = {
    b"PK\3\4": "zip",
    b"PK\5\6": "zip",
    b"\xd0\xcf\x11\xe0": "xls",
    b"PAR1\x15": "parquet",
    **dict.fromkeys((b"%PDF-", b"Rar!\x1a", b"7z\xbc\xaf", b"{\\rtf"), "other"),
}


def named_format(name: str) -> str | None:
    return _BY_ENDING.get(ending_of(name))


def recognised(file: File) -> tuple[File, str | None]:
    """The file, in memory if it is a pipe that cannot be streamed, and its format if not text."""
    head = file.head(512)
    format = next((format for sign, format in _SIGNS.items() if head.startswith(sign)), None)
    if head[257:263] in (b"ustar\0", b"ustar "):
        format = "tar"
    if format == "other" or (format and ending_of(file.name) in (".doc", ".docx", ".pptx", ".odt")):
        raise InputError(
            f"{file.name}: cannot read this format; save it as xlsx, CSV or plain text, "
            "or pack it as zip or tar"
        )
    seekable = isinstance(file, DiskFile | MemoryFile) and unpacked_name(file.name) == file.name
    if format and (file.is_pipe or (format == "zip" and not seekable)):
        file = MemoryFile(unpacked_name(file.name), file.whole().read())
    return file, _zip_format(file) if format == "zip" else format


def _zip_format(file: File) -> str:
    """Workbooks are zip files too."""
    with file.opened() as stream:
        try:
            names = set(zipfile.ZipFile(stream).namelist())
        except zipfile.BadZipFile, ValueError, NotImplementedError:
            return named_format(file.name) or "zip"  # which then says what is wrong
    if "[Content_Types].xml" in names:
        return "xlsx"
    return "ods" if {"mimetype", "content.xml"} <= names else "zip"


def read_grid(text: Text, options: ReadOptions) -> Grid:
    file, binary = recognised(text.file)
    name, format = file.name, options.format or named_format(file.name)
    if binary in ARCHIVES:
        raise InputError(f"{name} is an archive; name a table in it, as in {name}/FILE")
    if format == "xls" and not binary:  # what web sites call xls is often text
        format = "tsv"
        if file.head(99).lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
            raise InputError(f"{name} is a web page; open it in a spreadsheet and save it as xlsx")
    format = binary or format
    if format in ("xlsx", "xls", "ods"):
        return workbook_grid(file, format, options.sheet)
    if format == "parquet":
        return parquet_grid(file)
    blocks, start = text.blocks(), ""
    for block in blocks:
        start += block
        if len(start.strip()) > 1 or len(start) > MAX_ROW:
            break
    blocks = itertools.chain([start], blocks)
    if format == "lines":
        lines = itertools.chain.from_iterable(line_batches(name, blocks, MAX_ROW))
        return Grid(name, format, ((number, [line]) for number, line in enumerate(lines, 1)))
    open_to_guess = format in (None, "folders") and not options.delimiter
    if format in ("json", "jsonl") or (open_to_guess and JSON_START.match(start)):
        return json_grid(name, start, blocks, file.is_pipe)
    batches, first, size = line_batches(name, blocks, MAX_ROW), list[str](), 0
    for batch in batches:
        first += batch
        size += sum(map(len, batch))
        if len(first) >= 50 or size > 2_000_000:
            break
    stream = itertools.chain(first, itertools.chain.from_iterable(batches))
    head = list(itertools.islice(filter(str.strip, first), 1000))
    if format == "fasttext" or (open_to_guess and any(map(FASTTEXT.search, head[:5]))):
        return fasttext_grid(name, stream)
    return delimited_grid(name, head, stream, None if open_to_guess else format, options.delimiter)
