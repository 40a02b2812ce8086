"""Indexes sources, or shows how they would be read."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from searchnb.errors import InputError
from searchnb.files.columns import Columns
from searchnb.files.inputs import Source
from searchnb.files.labelled import Found, Reader
from searchnb.files.options import ReadOptions
from searchnb.files.reading import FIRST_ROWS, Reading
from searchnb.files.rows import opened_table

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from searchnb.classifier import Classifier
    from searchnb.collection.adding import Summary

Watch = Callable[[Iterable[Found], int | None], Iterable[Found]]  # given their number, if known


class _WatchedReader(Reader):
    watch: Watch

    def with_files(self) -> Iterator[Found]:
        return iter(self.watch(super().with_files(), self.expected))


def reader_for(
    classifier: Classifier | None,
    sources: Iterable[Source],
    options: ReadOptions,
    executor: Executor | None = None,
    watch: Watch | None = None,
) -> Reader:
    """A reader that takes several labels if the collection does. `watch` may show progress."""
    if classifier is not None:
        options = replace(options, multi_label=classifier.info()["multi_label"])
    reader = _WatchedReader(sources, options, executor)
    reader.watch = watch or (lambda found, _: found)
    return reader


@dataclass
class Indexed:
    """What `index_sources` did. `documents` is the collection's size afterwards."""

    summary: Summary
    documents: int
    readings: list[Reading]

    @property
    def skipped_files(self) -> int:
        return sum(len(reading.skipped) for reading in self.readings)

    def as_dict(self) -> dict[str, Any]:
        return {
            **asdict(self.summary),
            "skipped_files": self.skipped_files,
            "documents": self.documents,
            "sources": [reading.as_dict() for reading in self.readings],
        }


def index_sources(
    classifier: Classifier,
    sources: Iterable[Source],
    options: ReadOptions,
    executor: Executor | None = None,
    watch: Watch | None = None,
) -> Indexed:
    """Add the sources' documents in one commit, but none that was corrected earlier."""
    reader = reader_for(classifier, sources, options, executor, watch)
    summary = classifier.add_many(reader, skip_removed=True, executor=executor)
    return Indexed(summary, len(classifier), reader.readings)


def dry_run(reader: Reader) -> list[Reading]:
    """Read everything, as `index_sources` would, and keep only the account of it."""
    for _ in reader.with_files():
        pass
    return reader.readings


def preview(source: Source, options: ReadOptions) -> dict[str, Any]:
    """What a person needs to check a source, or to choose its columns, fit for JSON.

    `reading` is how `index` would read it, or None, and then `error` says why it would not. If
    the source is one table, `table` shows its start either way. The source must not be a pipe.
    """
    shown: dict[str, Any] = {"reading": None, "error": None, "table": None, "sheets": []}
    try:
        shown["reading"] = dry_run(Reader(source, options))[0].as_dict()
    except InputError as error:
        shown["error"] = str(error)
        shown["sheets"] = getattr(error, "titles", [])
    with suppress(InputError), opened_table(source, options, labelled=True) as (table, text):
        grid, chosen = table.grid, Columns()
        for labelled in (False, True):  # a table without labels still has a text column
            with suppress(InputError):
                table.labelled = labelled
                chosen = table.columns()
        shown["sheets"] = list(grid.sheets)
        shown["table"] = {
            "format": grid.format,
            "encoding": text.encoding,
            "delimiter": grid.delimiter,
            "sheet": grid.sheet,
            "header": table.header is not None,
            "columns": table.names(),
            "rows": [[cell[:2000] for cell in cells] for cells in table.data[:FIRST_ROWS]],
            "text_columns": chosen.texts,
            "label_columns": chosen.labels,
            "id_column": chosen.id,
        }
    return shown


@contextmanager
def opened_or_created(path: str, timeout: float, **settings: Any) -> Iterator[Classifier]:
    """A collection that is made here is taken away again if nothing gets into it."""
    from searchnb.classifier import Classifier
    from searchnb.collection.creating import discard_if_unused, is_vacant

    existed, created = os.path.exists(path), is_vacant(path)
    try:
        yield Classifier.open_or_create(path, timeout=timeout, **settings)
    except BaseException:
        if created:
            discard_if_unused(os.path.abspath(path), remove_folder=not existed)
        raise


def require_settings(
    classifier: Classifier, settings: dict[str, Any], method_options: dict[str, Any]
) -> None:
    """Settings that were given for a new collection must be those of one that exists."""
    from searchnb.methods import choose, from_spec
    from searchnb.text.analyzer import Settings

    info = classifier.info()
    default = from_spec(info["method"])
    if choose(default, settings.get("method"), method_options) != default:
        raise InputError(
            f"the default method is {default}; change it with `searchnb refit --method`"
        )
    kept = {name: info[name] for name in vars(Settings())}
    wanted = Settings.of(**{name: settings.get(name, value) for name, value in kept.items()})
    differ = [
        name for name, value in vars(Settings.of(**kept)).items() if vars(wanted)[name] != value
    ]
    differ += ["multi_label"] * (settings.get("multi_label", False) > info["multi_label"])
    if "embeddings" in settings:
        from searchnb.vectors.choosing import recorded_name

        models = {embedding["model"] for embedding in info["embeddings"]}
        differ += ["embeddings"] * (set(map(recorded_name, settings["embeddings"])) != models)
    if differ:
        option = f"--{differ[0].replace('_', '-')}"
        raise InputError(
            f"the collection was made with another {option}; "
            f"change it with `searchnb configure {option}`"
        )
