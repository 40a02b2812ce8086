"""Several labels, texts of no class, and the precision that was asked for.

With SEARCHNB_HOLDOUT=1 a fifth of each training split stands in for its test split. Changes to the
method are judged that way.
"""

import os
import random
import tempfile
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from bench import rivals
from bench.common import accuracy, build, heading, row, run_parts
from bench.corpora import MULTI_LABEL, NAMES, read, shuffled, texts
from bench.speed import race
from searchnb import PrecisionWarning

TARGETS = (0.90, 0.95, 0.98)
_HOLDOUT = bool(os.environ.get("SEARCHNB_HOLDOUT"))


def _fifths(rows: list[Any]) -> tuple[list[Any], list[Any]]:
    """Four fifths and one, in runs of ten, since neighbouring rows often have one source."""
    return tuple([r for i, r in enumerate(rows) if (i // 10 % 5 == 0) == held] for held in (0, 1))  # type: ignore[return-value]


def _splits(name: str) -> tuple[list[Any], list[Any]]:
    return _fifths(read(name, "train")) if _HOLDOUT else (read(name, "train"), read(name, "test"))


def _fasttext(rows: list[Any]) -> Any:
    """One-vs-all. It has no way to learn from a text of no label, but for a label of its own."""
    import fasttext

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        for labels, text in random.Random(0).sample(rows, len(rows)):
            print(*(f"__label__{c}" for c in labels or ["-"]), rivals._line(text), file=file)
        file.flush()
        settings = {**rivals.TUNED, "loss": "ova", "thread": 10, "verbose": 0}
        return fasttext.train_supervised(file.name, **settings)


def labels() -> None:
    columns = "micro-F1", "macro-F1", "precision at 1", "calibration error"
    heading("Several labels, %", "corpus", *columns)
    results = []
    for name in MULTI_LABEL:
        train, test = _splits(name)
        with build(train, multi_label=True) as classifier:
            found = classifier.evaluate(test).as_dict()
        shares = found["micro"]["f1"], found["macro"]["f1"], found["precision_at_1"]
        results.append([100 * share for share in shares])
        row(name, [*results[-1], f"{found['calibration_error']:.3f}"])
    row("**mean**", [*np.mean(results, axis=0).tolist(), ""])


def _runners(train: list[Any]) -> dict[str, Callable[[list[str]], Any]]:
    classifier, rival = build(train, multi_label=True), _fasttext(train)
    classifier.classify_many(texts(train))
    return {
        "ours": lambda part: classifier.classify_many(part, threads=1).label_sets,
        "theirs": lambda part: rival.predict(list(map(rivals._line, part)), k=-1, threshold=0.4),
    }


def speed() -> None:
    heading("Several labels: µs a text, one core", "corpus", "searchnb", "fastText `ova`", "ratio")
    for name in MULTI_LABEL:
        train, test = _splits(name)
        ours, theirs = race(_runners(train), texts(shuffled(test))).values()
        row(name, [ours, theirs, f"{theirs / ours:.2f}x"], 1)


def none(**settings: Any) -> None:
    """The out-of-scope queries have no split, so each quarter takes a turn as the known one.

    The file has them in runs on one subject, so they are also quartered at random.
    """
    (train, test), strays = _splits("clinc150"), read("clinc150", "out_of_scope")
    with build(train, **settings) as classifier:
        before = accuracy(classifier.classify_many(texts(test)).labels, test)
    columns = "quarter added", "others caught", "points lost", "in scope and turned away"
    heading("clinc150 with 250 texts of no class, %", *columns)
    for order, queries in ("in order", texts(strays)), ("shuffled", texts(shuffled(strays))):
        for quarter in range(4):
            added = queries[250 * quarter : 250 * (quarter + 1)]
            rows: list[Any] = [*train, *(((), text) for text in added)]
            with build(rows, **settings) as classifier:
                rest = classifier.classify_many(t for t in queries if t not in added).labels
                answers = classifier.classify_many(texts(test)).labels
            caught, refused = (100 * found.count(None) / len(found) for found in (rest, answers))
            row(f"{order}, {quarter + 1}", [caught, before - accuracy(answers, test), refused])


def _most_answered(confidence: Any, right: Any, target: float) -> int:
    """Under the best threshold in hindsight."""
    order = np.argsort(-confidence, kind="stable")
    counts = np.arange(1, len(order) + 1)
    return int(counts[right[order].cumsum() >= target * counts].max(initial=0))


def precision() -> None:
    title = "Asked for a precision: right / answered / answered in hindsight, %"
    heading(title, "corpus", *(f"{target:.2f}" for target in TARGETS))
    for name in os.environ.get("SEARCHNB_ONLY", "").split() or NAMES:
        train, test = _splits(name)
        cells = []
        with build(train) as classifier, warnings.catch_warnings():
            warnings.simplefilter("ignore", PrecisionWarning)
            free = classifier.evaluate(test)
            for target in TARGETS:
                held = classifier.evaluate(test, precision=target)
                best = _most_answered(free.confidence, free.right, target) / len(test)
                right = f"{100 * held.accuracy_answered:.1f}" if held.answered else "refused"
                cells.append(f"{right} / {100 * held.answered:.1f} / {100 * best:.1f}")
        row(name, cells)


if __name__ == "__main__":
    run_parts({"labels": labels, "speed": speed, "none": none, "precision": precision})
