"""Commands that verify a collection or copy it out."""

import re
import sys

import click

import searchnb
from searchnb.cli import options as shared
from searchnb.cli.output import counted, note, plain, print_json, progress
from searchnb.errors import InputError, SearchNBError


@click.command()
@shared.index
@click.option("--repair", is_flag=True, help="Rebuild what is damaged from the stored texts.")
@click.option(
    "--compact", is_flag=True, help="Rewrite everything, so removed texts leave the disk."
)
@shared.timeout
@shared.as_json
def check(path: str, repair: bool, compact: bool, timeout: float, json_: bool) -> None:
    """Verify checksums, and compare the count table with the Whoosh indexes.

    Example: searchnb check --repair
    """
    report = searchnb.Classifier.check(path, repair=repair, compact=compact, timeout=timeout)
    if json_:
        print_json(report.as_dict())
    else:
        for line in [
            *(f"Found: {p}" for p in report.problems),
            *(f"Lost: {x}" for x in report.lost),
        ]:
            click.echo(plain(line))
        if report.repaired or report:
            state = (
                "Repaired" if report.repaired else "Sound, and compacted" if compact else "Sound"
            )
            click.echo(f"{state}: {counted(report.documents, 'document')}.")
    if not report:
        lost = "the collection works again, but not all of it could be brought back"
        raise SearchNBError(lost if report.repaired else "the collection is damaged; add --repair")


@click.command()
@shared.index
@click.option(
    "-o", "--output", metavar="FILE", help="Its name says the format. Default: standard output."
)
def dump(path: str, output: str | None) -> None:
    """Write every document, with its source and time, as JSON Lines that `index` reads back whole.

    Example: searchnb dump -o documents.jsonl
    """
    from searchnb.files.headers import DUMP_ID
    from searchnb.files.writing import write_rows, write_table

    classifier, header = shared.opened(path), ["label", "text", DUMP_ID, "source", "time"]
    records = progress(classifier.dump(), "documents", len(classifier))
    if output:
        write_table(output, header, records, default="jsonl")
    else:
        write_rows(sys.stdout.buffer, "", header, records, default="jsonl")


@click.command()
@click.argument("folder", metavar="DIR")
@shared.index
def backup(folder: str, path: str) -> None:
    """Copy a collection whole into a new folder, even while it is being written to.

    Example: searchnb backup backups/monday
    """
    commit = shared.opened(path).backup(folder)
    note(f"Copied the collection, as of commit {commit}, to {folder}.")


def _bytes(_context: click.Context, _option: object, size: str | None) -> int | None:
    if size is None:
        return None
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) *([KMG]?)B?", size.upper())):
        raise InputError(f"--max-size is a size such as 3MB or 500KB, not {size!r}")
    return int(float(match[1]) * 1000 ** " KMG".index(match[2] or " "))


@click.command()
@click.argument("file")
@shared.index
@click.option(
    "--max-size", metavar="SIZE", callback=_bytes, help="Such as 3MB. Drops weak features."
)
def export(file: str, path: str, max_size: int | None) -> None:
    """Write one read-only file, without the documents, that -i takes.

    Example: searchnb export news.snb --max-size 3MB
    """
    size = shared.opened(path).export(file, max_size=max_size)
    note(f"Wrote {size:,} bytes to {file}.")
