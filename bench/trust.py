"""The default method where estimates and probabilities easily go wrong."""

import random

import numpy as np

from bench.common import build, heading, row, run_parts
from bench.corpora import LONG, NAMES, Rows, first_of_each, read, shuffled, texts


def _edited(text: str, chance: random.Random, characters: str) -> str:
    """With two characters in a row dropped or replaced."""
    at = chance.randrange(len(text) - 1)
    return text[:at] + "".join(chance.choices(characters, k=chance.choice((0, 2)))) + text[at + 2 :]


def near_copies() -> None:
    columns = "near-copies", "leave-one-out", "test split", "ECE"
    heading("2,000 headlines of thucnews, with copies", "copies", *columns)
    train, test = shuffled(read("thucnews", "train"))[:2000], read("thucnews", "test")
    chance, characters = random.Random(0), "".join(texts(train))
    copies = {
        "none": [],
        "two reposts of each": [(a, t) for a, b in train for t in (b + "(图)", "快讯：" + b)],
        "four edits of each": [(a, _edited(b, chance, characters)) for a, b in train * 4],
    }
    for name, more in copies.items():
        with build(train + more) as classifier:
            own, tested = classifier.evaluate(), classifier.evaluate(test)
        accuracies = 100 * own.accuracy, 100 * tested.accuracy
        row(name, [f"{own.near_copies:,}", *accuracies, f"{tested.calibration_error:.3f}"])


def tiny_classes() -> None:
    sizes = (2, 3, 5, 20)
    heading("Mean probability / accuracy of the answers, 3 draws", "corpus", *map(str, sizes))
    for name in NAMES:
        test, cells = shuffled(read(name, "test"))[: 300 if name in LONG else 2000], []
        for size in sizes:
            results = []
            for seed in range(3):
                with build(first_of_each(shuffled(read(name, "train"), seed), size)) as classifier:
                    result = classifier.evaluate(test)
                given = result.answers >= 0
                right = result.answers[given] == result.truth[given]
                results.append((result.confidence[given].mean(), right.mean()))
            cells.append("{:.2f} / {:.2f}".format(*np.mean(results, axis=0)))
        row(name, cells)


def excerpts(rows: Rows, shortest: int, longest: int) -> Rows:
    """Three stretches of each text, from anywhere in it."""
    chance, cut = random.Random(0), []
    for label, text in rows * 3:
        spaced, length = " ".join(text.split()), chance.randint(shortest, longest)
        start = chance.randint(0, max(len(spaced) - length, 0))
        cut.append((label, spaced[start : start + length]))
    return cut


def short_texts() -> None:
    heading("Excerpts of test articles", "corpus", "characters", "searchnb", "`multinomial`")
    for name, lengths in (("sogou", [(10, 50), (100, 200)]), ("20news", [(30, 150)])):
        with build(read(name, "train")) as classifier:
            for shortest, longest in lengths:
                test = excerpts(read(name, "test"), shortest, longest)
                results = (classifier.evaluate(test, method=m) for m in (None, "multinomial"))
                row(name, [f"{shortest}-{longest}", *(100 * r.accuracy for r in results)])


if __name__ == "__main__":
    run_parts({"copies": near_copies, "tiny": tiny_classes, "short": short_texts})
