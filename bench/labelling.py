"""Labelling, simulated: a corpus's training split is the pool, and its labels are the person.

python -m bench.labelling [choosing] [vectors] [estimate] [latency] [million]

`vectors` needs $SEARCHNB_VECTORS, a table of Chinese word vectors. With $SEARCHNB_DEV set, a fifth
of the training split takes the place of the test split, for choosing between ideas.
"""

import os
import shutil
import statistics
import time
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from bench import corpora
from bench.common import accuracy, disk_use, heading, row, run_parts, seconds
from bench.corpora import Rows
from searchnb import Classifier

SEEDS = range(int(os.environ.get("SEARCHNB_SEEDS", 3)))
NAMES = os.environ.get("SEARCHNB_NAMES", " ".join(corpora.NAMES)).split()
# The most labels that are drawn at random. It is half of a small pool.
BUDGETS = {"smp2019_ecdt": 1000, "fewclue_tnews": 600, "banking77": 4000, "clinc150": 4000}
Curve = dict[int, float]  # accuracy by the number of labels


def splits(name: str, seed: int) -> tuple[Rows, Rows]:
    """Each seed has a pool of its own, a random nineteen twentieths, with no text twice."""
    train = corpora.shuffled(corpora.read(name, "train"))
    train = [(label, text) for text, label in {t.strip(): c for c, t in train}.items() if text]
    if os.environ.get("SEARCHNB_DEV"):
        tests, train = train[: len(train) // 5], train[len(train) // 5 :]
    else:
        tests = corpora.shuffled(corpora.read(name, "test"))
    pool = corpora.shuffled(train, seed + 1)[: len(train) * 19 // 20]
    return pool, tests[: 1000 if name in corpora.LONG else 5000]


def score(classifier: Classifier, rows: Rows) -> float:
    return accuracy(classifier.classify_many(corpora.texts(rows), threads=1).labels, rows)


@cache
def _template(**settings: Any) -> str:
    return Classifier.create(corpora.scratch(), **settings).path


def empty(**settings: Any) -> Classifier:
    """A copy, so that word vectors are read only once."""
    return Classifier.open(shutil.copytree(_template(**settings), corpora.scratch() / "copy"))


def session(pool: Rows, stops: list[int], seed: int, **settings: Any) -> Iterator[Classifier]:
    """Labels what the pool asks, its random draws included, and pauses at these many labels.

    A round is a twentieth of the labels so far, and at least five.
    """
    classifier, truth = empty(**settings), {t: c for c, t in pool}
    for _ in range(seed):  # the draws follow the number of the commit
        classifier.refit()
    classifier.pool.add(list(truth))
    for stop in stops:
        while (done := len(classifier)) < stop:
            asked = classifier.pool.next(min(max(5, done // 20), stop - done))
            classifier.pool.label_many({text.id: truth[text.text] for text in asked})
        yield classifier


def chosen_curve(name: str, stops: list[int], **settings: Any) -> Curve:
    scores = []
    for seed in SEEDS:
        pool, tests = splits(name, seed)
        scores.append([score(c, tests) for c in session(pool, stops, seed, **settings)])
    return dict(zip(stops, np.mean(scores, axis=0).tolist(), strict=True))


def random_curve(name: str, stops: list[int], **settings: Any) -> Curve:
    scores = np.zeros((len(SEEDS), len(stops)))
    for seed in SEEDS:
        pool, tests = splits(name, seed)
        classifier = empty(**settings)
        for column, stop in enumerate(stops):
            classifier.add_many(pool[len(classifier) : stop])
            scores[seed, column] = score(classifier, tests)
    return dict(zip(stops, scores.mean(axis=0).tolist(), strict=True))


def labels_for(curve: Curve, goal: float) -> float:
    """Where the curve first reaches an accuracy, by a line between its points."""
    best = np.maximum.accumulate(list(curve.values()))
    return float(np.interp(goal, best, list(curve), right=np.inf))


def choosing() -> None:
    parts = (0.125, 0.25, 0.5, 1)
    heading(
        "At four budgets: accuracy of random labels / as many chosen ones (share of them needed)",
        *("corpus", "budget", "an eighth", "a quarter", "half", "all"),
    )
    for name in NAMES:
        budget = BUDGETS.get(name, 1000 if name in corpora.LONG else 2000)
        stops = [round(budget * part) for part in parts]
        between = {round(stop * share) for stop in stops for share in (0.4, 0.5, 0.6, 0.8, 1)}
        at_random, chosen = random_curve(name, stops), chosen_curve(name, sorted(between))
        cells = (
            f"{score:.1f} / {chosen[stop]:.1f} ({labels_for(chosen, score) / stop:.0%})"
            for stop, score in at_random.items()
        )
        row(name, [f"{budget:,}", *cells])


def vectors() -> None:
    if not (table := os.environ.get("SEARCHNB_VECTORS")):
        print("\nSet $SEARCHNB_VECTORS for the part on word vectors.")
        return
    heading("thucnews: accuracy by the number of labels", "labels", "200", "450", "2,000")
    stops = [200, 450, 2000]
    row("random", [*random_curve("thucnews", stops).values()], 1)
    row("random, word vectors", [*random_curve("thucnews", stops, embeddings=table).values()], 1)
    row("chosen, word vectors", [*chosen_curve("thucnews", stops, embeddings=table).values()], 1)


def estimate() -> None:
    heading(
        "The estimate at 50 to 1,000 labels, against the accuracy on the unlabelled texts",
        *("corpus", "estimates", "interval holds, %", "mean error", "width at the end"),
        "leave-one-out's error at the end",
    )
    every: list[bool] = []
    for name in NAMES:
        held, errors, widths, left_out = [], [], [], []
        stops = [n for n in (50, 100, 200, 350, 600, 1000) if n <= BUDGETS.get(name, 1000)]
        for seed in SEEDS:
            pool = splits(name, seed)[0]
            for classifier in session(pool, stops, seed):
                known = {document.text for document in classifier.documents()}
                rest = [row for row in pool if row[1] not in known]
                truth = score(classifier, rest[: 1000 if name in corpora.LONG else 5000])
                _, guess, low, high = 100 * np.array(classifier.pool.estimate().course[-1])
                held.append(low <= truth <= high)
                errors.append(guess - truth)
            widths.append(high - low)
            left_out.append(100 * classifier.evaluate().accuracy - truth)
        means = (float(np.mean(values)) for values in (errors, widths, left_out))
        row(name, [len(held), 100 * float(np.mean(held)), *means], 1)
        every += held
    row("all", [len(every), 100 * float(np.mean(every)), "", "", ""], 1)


def _made_up(name: str, size: int) -> dict[str, str]:
    """Labels by text. A small corpus is repeated, with a number that makes each text its own."""
    if name == "thucnews":
        return {text: label for label, text in corpora.synthetic(size)}
    rows = corpora.read(name, "train")
    return {f"{rows[n % len(rows)][1]} {n}": rows[n % len(rows)][0] for n in range(size)}


def _key_presses(classifier: Classifier, truth: dict[str, str], count: int) -> list[float]:
    """Milliseconds for all that the workbench asks between a key and the next text."""
    pool, waits = classifier.pool, []
    (text,) = pool.next()
    for _ in range(count):
        started = time.perf_counter()
        pool.label(text.id, truth[text.text])
        (text,) = pool.next()
        pool.marks(text.text, [label for label, _ in text.likely[:3]])
        pool.status()
        waits.append(1000 * (time.perf_counter() - started))
    return waits


def _percentiles(waits: list[float]) -> list[float]:
    return [statistics.median(waits), float(np.percentile(waits, 95)), max(waits)]


def latency() -> None:
    heading(
        "From a label to the next text, in ms: a pool of 100,000, the first 1,000 labels",
        *("texts", "median", "95th percentile", "longest"),
    )
    cases: dict[str, dict[str, Any]] = {"thucnews": {}, "waimai_10k": {}, "clinc150": {}}
    if table := os.environ.get("SEARCHNB_VECTORS"):
        cases["thucnews, word vectors"] = {"embeddings": table}
    for case, settings in cases.items():
        classifier = empty(**settings)
        classifier.pool.add(list(truth := _made_up(case.split(",")[0], 100_000)))
        row(case, _percentiles(_key_presses(classifier, truth, 1000)), 1)


def million() -> None:
    truth, path = _made_up("thucnews", 1_000_000), corpora.scratch()
    heading(f"A pool of {len(truth):,} headlines, with a second column", "step", "figure")
    rows = ((text, {"number": number}) for number, text in enumerate(truth))
    row("add, s", [seconds(Classifier.create(path).pool.add, rows)])
    row("on disk, MB", [disk_use(str(path))[1]], 0)
    classifier = Classifier.open(path)
    row("open, and the first text, s", [seconds(classifier.pool.next)])
    median, high, _ = _percentiles(_key_presses(classifier, truth, 300))
    row("from a label to the next text, median and 95th, ms", [f"{median:.0f}, {high:.0f}"])
    row("the first search, s", [seconds(classifier.pool.search, "冠军")])
    row("a later search, s", [seconds(classifier.pool.search, "基金 OR 股票")])
    row("write with predictions, s", [seconds(classifier.pool.write, f"{path}.csv")])


if __name__ == "__main__":
    run_parts({part.__name__: part for part in (choosing, vectors, estimate, latency, million)})
