"""Embeddings: accuracy beside their rivals, a late class, texts of no class, and speed.

SEARCHNB_VECTORS names a file of Chinese word vectors. docs/benchmarks.md says how to make it.
"""

import compileall
import random
import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import searchnb
from bench import answers, rivals
from bench.common import SEARCHNB, accuracy, build, heading, process, row, run_parts, seconds
from bench.corpora import VECTORS, Rows, labels, read, scratch, shuffled, synthetic, texts
from bench.speed import race
from searchnb import Classifier
from searchnb.vectors.encoder import Encoder

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CHINESE = "thucnews", "tnews", "fewclue_tnews", "smp2019_ecdt", "waimai_10k", "shopping_10cats"
SMALL = "fewclue_tnews", "smp2019_ecdt", "waimai_10k", "banking77", "clinc150"
_encoded: dict[str, Any] = {}


@contextmanager
def encoding_once() -> Iterator[None]:
    """Many collections are made of the same texts, and only their accuracy is measured."""
    encode = Encoder.encode

    def remembered(encoder: Encoder, wanted: Sequence[str]) -> Any:
        if new := [text for text in dict.fromkeys(wanted) if text not in _encoded]:
            _encoded.update(zip(new, encode(encoder, new), strict=True))
        return np.array([_encoded[text] for text in wanted])

    with patch.object(Encoder, "encode", remembered):
        yield


def draws(name: str, size: int | None) -> list[Rows]:
    """Three draws of so many documents a class, or the whole training split."""
    train = read(name, "train")
    if size is None:
        return [train]
    classes = [[r for r in train if r[0] == label] for label in sorted(set(labels(train)))]
    return [
        [r for own in classes for r in chance.sample(own, min(size, len(own)))]
        for chance in map(random.Random, range(3))
    ]


def _score(classifier: Classifier, test: Rows) -> float:
    return accuracy(classifier.classify_many(texts(test)).labels, test)


def _regression(classifier: Classifier, train: Rows, test: Rows) -> float:
    """Logistic regression on the same vectors, with the best of three C on the test split."""
    snapshot = classifier._collection.current()
    seen, unseen = (
        np.hstack([e.vectors(own, snapshot.analyzer.codes(own)) for e in snapshot.embedders])
        for own in (texts(train), texts(test))
    )
    models = (
        LogisticRegression(alpha=a, max_iter=300).fit(seen, labels(train)) for a in (1, 0.1, 0.01)
    )
    return max(accuracy(model.predict(unseen), test) for model in models)


def _compare(train: Rows, test: Rows, model: str) -> list[float]:
    with build(train) as words, build(train, embeddings=model) as stacked:
        result = stacked.evaluate(test)
        rival = _regression(stacked, train, test)
        return [_score(words, test), rival, 100 * result.accuracy, result.calibration_error]


def _table(title: str, model: str, names: Sequence[str]) -> None:
    sizes = {"5 a class": 5, "20 a class": 20, "all": None}
    title += ": words alone / embedding + logistic regression / searchnb"
    heading(title, "corpus", *sizes, "calibration error")

    def show(name: str, cells: Any) -> None:
        accuracies = [" / ".join(f"{value:.1f}" for value in cell[:3]) for cell in cells]
        row(name, [*accuracies, " / ".join(f"{cell[3]:.3f}" for cell in cells)])

    results = []
    for name in names:
        test = read(name, "test")
        runs = ([_compare(t, test, model) for t in draws(name, size)] for size in sizes.values())
        results.append([np.mean(own, axis=0) for own in runs])
        show(name, results[-1])
    show("**mean**", np.mean(results, axis=0))


def vectors() -> None:
    _table("Word vectors", VECTORS, CHINESE)


@encoding_once()
def encoder() -> None:
    _table("The encoder", ENCODER, SMALL)


@encoding_once()
def both() -> None:
    heading("Both models", "corpus", "5 a class", "20 a class", "all")
    for name in SMALL[:2]:
        test = read(name, "test")
        scores = (
            [_score(build(train, embeddings=[VECTORS, ENCODER]), test) for train in draws(name, n)]
            for n in (5, 20, None)
        )
        row(name, list(map(statistics.mean, scores)), 1)


def _train_setfit(train: Rows) -> tuple[Any, float]:
    """The model, and the seconds that its training took once it was loaded."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(ENCODER)
    arguments = TrainingArguments(
        str(scratch()), batch_size=16, num_iterations=20, save_strategy="no", report_to="none"
    )
    data = Dataset.from_dict({"text": texts(train), "label": labels(train)})
    return model, seconds(Trainer(model, arguments, train_dataset=data).train)


def setfit() -> None:
    columns = "searchnb", "SetFit", "our seconds", "SetFit's"
    heading("Both models against SetFit on fewclue_tnews, 5 a class", "draw", *columns)
    test, models = read("fewclue_tnews", "test"), [VECTORS, ENCODER]
    build(read("smp2019_ecdt", "train")[::10], embeddings=models)  # loads the models and kernels
    for number, train in enumerate(draws("fewclue_tnews", 5)):
        ours = Classifier.create(scratch(), embeddings=models)
        time = seconds(ours.add_many, train)
        rival, theirs = _train_setfit(train)
        row(number, [_score(ours, test), accuracy(rival.predict(texts(test)), test), time, theirs])


def late() -> None:
    title = "A class of thucnews withheld, then 20 of its documents appended, with word vectors"
    heading(title, "class", "recall", "cost to the others")
    train, test = shuffled(read("thucnews", "train")), read("thucnews", "test")
    results = []
    for label in sorted(set(labels(train))):
        own, rest = ([r for r in test if (r[0] == label) == side] for side in (True, False))
        with build((r for r in train if r[0] != label), embeddings=VECTORS) as classifier:
            before = _score(classifier, rest)
            classifier.add_many([r for r in train if r[0] == label][:20])
            results.append([_score(classifier, own), before - _score(classifier, rest)])
        row(label, results[-1])
    row("**mean**", np.mean(results, axis=0).tolist())


@encoding_once()
def scope() -> None:
    classifier = build(read("clinc150", "train"), embeddings=ENCODER)
    inside, outside = (
        classifier.classify_many(texts(read("clinc150", split))).confidence
        for split in ("test", "out_of_scope")
    )
    truth = [1] * len(inside) + [0] * len(outside)
    heading("Texts of no class, with the encoder and none of them added", "corpus", "AUROC")
    row("clinc150", [float(roc_auc_score(truth, [*inside, *outside]))], 4)
    answers.none(embeddings=ENCODER)


def speed() -> None:
    train, test = read("thucnews", "train"), shuffled(read("thucnews", "test"))
    words, stacked = build(train), build(train, embeddings=VECTORS)
    stacked.classify_many(texts(train))
    runners = {
        "ours": lambda part: stacked.classify_many(part, threads=1).labels,
        "theirs": rivals.FastText.train(train, rivals.TUNED).predict,
    }
    heading("Word vectors on thucnews, one core", "", "with", "beside", "ratio")

    def compare(name: str, ours: float, other: float) -> None:
        row(name, [ours, other, f"{ours / other:.2f}"])

    compare("batches beside tuned fastText, µs a text", *race(runners, texts(test)).values())
    appends = [
        [1000 * seconds(c.add, *document) for c in (stacked, words)] for document in test[:500]
    ]
    compare("an append beside one without, median ms", *np.median(appends, axis=0).tolist())
    command = partial(process, *SEARCHNB, "classify", "央行降息", "-i")
    starts = [[command(c.path)[0] for c in (stacked, words)] for _ in range(7)]
    compare("a one-text command beside one without, s", *np.median(starts, axis=0).tolist())


def share() -> None:
    """Encoding 100,000 documents takes a quarter of an hour on one core."""
    build(read("tnews", "train")).classify_many(texts(read("tnews", "test")))  # loads the kernels
    spent, encode = [], Encoder.encode

    def timed(encoder: Encoder, wanted: Sequence[str]) -> Any:
        result: list[Any] = []
        spent.append(seconds(lambda: result.append(encode(encoder, wanted))))
        return result[0]

    def measure(name: str, work: Any, *arguments: Any) -> None:
        spent.clear()
        total = seconds(work, *arguments)
        row(name, [sum(spent), total - sum(spent), f"{total / sum(spent) - 1:.1%}"])

    heading("Our own share beside the encoder's, seconds", "", "encoding", "the rest", "share")
    unseen = texts(shuffled(read("thucnews", "test")))
    for rows in read("fewclue_tnews", "train"), list(synthetic(100_000)):
        classifier = Classifier.create(scratch(), embeddings=ENCODER)
        with patch.object(Encoder, "encode", timed):
            measure(f"adding {len(rows):,} documents", classifier.add_many, rows)
            classifier.classify_many(unseen[-2000:])
            measure("then classifying 3,000", classifier.classify_many, unseen[:3000])
            measure("and 300 one by one", list, map(classifier.classify, unseen[3000:3300]))


if __name__ == "__main__":
    compileall.compile_dir(Path(searchnb.__file__).parent, quiet=1)
    parts = (vectors, encoder, both, setfit, late, scope, speed, share)
    run_parts({part.__name__: part for part in parts})
