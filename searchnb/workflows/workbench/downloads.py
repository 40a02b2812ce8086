"""The files that a person takes away."""

from collections.abc import Iterator
from typing import Any, Literal

from searchnb.classifier import Classifier
from searchnb.files.headers import DUMP_ID
from searchnb.files.writing import write_table
from searchnb.labelling.texts import Progress

Download = Literal["documents", "pool", "model"]


def write_download(classifier: Classifier, what: Download, path: str, progress: Progress) -> None:
    """The path's ending names a table's format."""

    def documents() -> Iterator[dict[str, Any]]:
        total = len(classifier)
        for done, record in enumerate(classifier.dump()):
            progress(done, total)
            yield record

    if what == "model":
        classifier.export(path)
    elif what == "pool":
        classifier.pool.write(path, progress=progress)
    else:
        write_table(path, ["label", "text", DUMP_ID, "source", "time"], documents())
