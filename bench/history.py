"""What the journal costs: appends after many commits, and undoing an import."""

import shutil

import numpy as np

from bench.common import build, disk_use, heading, row, run_parts, seconds
from bench.corpora import read, scratch, shuffled
from searchnb import Classifier

COMMITS = 100_000


def long_journal() -> Classifier:
    """thucnews, and then single appends that are each removed again."""
    classifier, new = build(read("thucnews", "train")), read("thucnews", "test")
    for number in range(COMMITS // 2):
        label, text = new[number % len(new)]
        classifier.add(label, f"{text}{number}")
        classifier.remove(label, f"{text}{number}")
    return classifier


def appends() -> None:
    pair = [build(read("thucnews", "train")), long_journal()]
    new = shuffled(read("thucnews", "test"))[:1000]
    commits = [classifier.commit for classifier in pair]
    times = np.array([[seconds(c.add, *document) for c in pair] for document in new]) * 1000
    heading("1,000 durable appends, ms", "commits before", "median", "p99", "MB on disk")
    for classifier, count, column in zip(pair, commits, times.T, strict=True):
        row(f"{count:,}", [*np.percentile(column, [50, 99]).tolist(), disk_use(classifier.path)[1]])


def undo() -> None:
    train = shuffled(read("thucnews", "train"))
    heading("Undoing an import, s", "documents before + imported", "import", "undo", "redo")
    for before in (0, len(train) // 2, len(train) - 2000):
        start, runs = build(train[:before]).path, []
        for _ in range(3):
            classifier = Classifier.open(shutil.copytree(start, scratch() / "copy"))
            imported = seconds(classifier.add_many, train[before:], skip_removed=True)
            runs.append([imported, seconds(classifier.undo), seconds(classifier.undo)])
        row(f"{before:,} + {len(train) - before:,}", np.median(runs, axis=0).tolist())


if __name__ == "__main__":
    run_parts({"appends": appends, "undo": undo})
