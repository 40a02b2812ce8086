"""Reruns the four papers' experiments through the public API."""

import csv
import random
import re
from collections import Counter
from typing import Any

import numpy as np

from bench.common import build, heading, row, run_parts, seconds
from bench.corpora import ROOT, Rows, first_of_each, read, shuffled, texts

_TABLES = ("page-blocks", "soybean", "glass", "pima", "spambase", "iris", "seeds")


def kang() -> None:
    """Sogou holds few short articles, so each length is cut from the start of the test articles."""
    test, chance = read("sogou", "test"), random.Random(0)
    classifier = build(read("sogou", "train"))
    methods: dict[str, dict[str, Any]] = {
        "literal": {"method": "search", "literal": True},
        "scaled": {"method": "search"},
        "multinomial": {"method": "multinomial"},
        "default": {},
    }
    elapsed = seconds(classifier.classify_many, texts(test), threads=1, **methods["literal"])
    heading(f"Kang et al.: accuracy; the articles took {elapsed:.1f} s", "characters", *methods)
    sets = {"whole articles": test}
    for low, high in ((10, 50), (50, 200), (200, 1000)):
        sets[f"{low}-{high}"] = [
            (a, b[: chance.randint(low, high)]) for a, b in test if len(b) > low
        ]
    sets["over 1000"] = [(label, text) for label, text in test if len(text) > 1000]
    for name, rows in sets.items():
        row(
            name,
            [100 * classifier.evaluate(rows, **chosen).accuracy for chosen in methods.values()],
            1,
        )


def xiao() -> None:
    """thucnews has no health class, so education takes its place."""
    chosen = ("finance", "sports", "education", "entertainment")
    train, test = (
        [pair for pair in shuffled(read("thucnews", split)) if pair[0] in chosen]
        for split in ("train", "test")
    )
    paper = {"method": "multinomial", "alpha": 0.5, "max_df": 0.5}
    heading("Xiao et al.: accuracy", "documents a class", "counts", "TF-IDF", "default")
    for size in (500, 1000, 2000, 4000):
        classifier = build(first_of_each(train, size))
        variants: list[dict[str, Any]] = [paper, {**paper, "tfidf": True}, {}]
        row(size, [100 * classifier.evaluate(test, **options).accuracy for options in variants])
    best = classifier.tune(methods=["multinomial"], tfidf=True, pairs=True, max_df=0.5).best
    tuned = 100 * classifier.evaluate(test).accuracy
    row(f"4000, pairs, alpha tuned to {best.options['alpha']}", ["", tuned, ""])


def _as_words(cells: list[list[str]], train: list[int]) -> list[str]:
    """Gaps get the commonest value, and numbers their decile, both from the training rows."""
    columns = []
    for number, values in enumerate(zip(*cells, strict=True)):
        usual = Counter(values[i] for i in train if values[i] != "?").most_common(1)[0][0]
        filled: Any = [usual if value == "?" else value for value in values]
        if all(re.fullmatch(r"-?[\d.]+(e-?\d+)?", value) for value in set(filled)):
            numbers = np.array(filled, float)
            filled = np.unique(np.quantile(numbers[train], np.arange(1, 10) / 10)).searchsorted(
                numbers
            )
        columns.append([f"a{number}={str(value).strip()}" for value in filled])
    return [" ".join(words) for words in zip(*columns, strict=True)]


def chen(splits: int = 50) -> None:
    methods = ("multinomial", "complement", "tfwcnb", "weighted")
    heading("Chen et al.: macro precision / recall / G-mean", "table", *methods)
    results = np.zeros((len(_TABLES), len(methods), 3))
    for t, name in enumerate(_TABLES):
        with open(ROOT / "uci" / f"{name}.csv", encoding="utf-8", newline="") as file:
            records = list(csv.reader(file))[1:]
        labels = [record.pop().strip() for record in records]
        for seed in range(splits):
            order, seen, train, test = list(range(len(records))), Counter[str](), [], []
            random.Random(seed).shuffle(order)
            for i in order:
                seen[labels[i]] += 1
                (train if seen[labels[i]] % 4 else test).append(i)
            words = _as_words(records, train)
            with build([], segmenter="whitespace") as classifier:
                classifier.add_many((labels[i], words[i], str(i)) for i in train)  # repeats count
                for m, method in enumerate(methods):
                    mean = classifier.evaluate(
                        [(labels[i], words[i]) for i in test], method=method
                    ).average()
                    results[t, m] += [
                        100 * mean[k] / splits for k in ("precision", "recall", "g_mean")
                    ]
        row(name, ["{:.1f} / {:.1f} / {:.1f}".format(*cell) for cell in results[t]])
    row("**mean**", ["{:.1f} / {:.1f} / {:.1f}".format(*cell) for cell in results.mean(axis=0)])


_HEADER = re.compile(
    r"\b(From|Subject|Organization|Lines|Distribution|Reply-To|Keywords|Summary|Originator|"
    r"N[Nn][Tt][Pp]-Posting-Host|Article-I\.D\.|In-[Rr]eply-[Tt]o|News-Software|Expires|X-[\w-]+): "
)


def _from_and_subject(text: str) -> str:
    """Our copy has no line breaks, so a header ends at the next, and the last after one word."""
    *pieces, tail = _HEADER.split(text[:600])
    if not pieces:
        return text
    *headers, last = pieces[1:]
    kept = [b for a, b in zip(headers[::2], headers[1::2], strict=True) if a in ("From", "Subject")]
    body = tail if last in ("From", "Subject") else tail.partition(" ")[2]
    return " ".join([*kept, body + text[600:]])


def qiu() -> None:
    """The paper does not name its ten groups. These are every second one, by name."""
    rows: Rows = read("20news", "train") + read("20news", "test")
    groups = sorted({label for label, _ in rows})[::2]
    classifier = build((label, _from_and_subject(text)) for label, text in rows if label in groups)
    heading("Qiu et al.: five folds, macro averages", "method", "precision", "recall", "no answer")
    variants: list[dict[str, Any]] = [
        {"method": "pso", "words": 130, "selection": measure}
        for measure in ("cdmi", "wmi", "cmi", "mi", "chi2")
    ]
    variants += [
        {"method": "pso", "words": 130, "steps": 0},
        {"method": "pso", "words": 1000},
        {"method": "pso", "words": 1000, "steps": 0},
        {"method": "multinomial"},
        {"method": "weighted"},
    ]
    for options in variants:
        result = classifier.evaluate(folds=5, **options)
        mean, silent = result.average(), result.abstentions / len(result.truth)
        row(f"`{result.method}`", [mean["precision"], mean["recall"], silent], 3)


if __name__ == "__main__":
    run_parts({"kang": kang, "xiao": xiao, "chen": chen, "qiu": qiu})
