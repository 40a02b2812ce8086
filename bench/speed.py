"""Speed beside the rivals, in turn, in one run. Only the ratios carry over to other machines."""

import compileall
import logging
import os
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import searchnb
from bench import rivals
from bench.common import (
    SEARCHNB,
    accuracy,
    build,
    disk_use,
    heading,
    process,
    row,
    run_parts,
    seconds,
)
from bench.corpora import labels, read, scratch, shuffled, source, synthetic, texts
from searchnb import Classifier

FASTTEXT = [sys.executable, rivals.__file__]
Runner = Callable[[list[str]], Any]


def race(runners: dict[str, Runner], unseen: list[str], rounds: int = 5) -> dict[str, float]:
    """Median microseconds a text. Each round has texts of its own, after one to warm up."""
    parts = [unseen[i :: rounds + 1] for i in range(rounds + 1)]
    times = {name: list[float]() for name in runners}
    for part in parts:
        for name, runner in runners.items():
            times[name].append(seconds(runner, part) / len(part) * 1e6)
    return {name: statistics.median(values[1:]) for name, values in times.items()}


def _ours(classifier: Classifier, threads: int = 1, **options: Any) -> Runner:
    return lambda part: classifier.classify_many(part, threads=threads, **options).labels


def headlines() -> None:
    import jieba

    jieba.setLogLevel(logging.ERROR)
    train, test = read("thucnews", "train"), shuffled(read("thucnews", "test"))
    classifier, tuned = build(train), rivals.FastText.train(train, rivals.TUNED)
    runners: dict[str, Runner] = {
        "searchnb": _ours(classifier),
        "tuned fastText": tuned.predict,
        "default fastText": rivals.FastText.train(train, {}).predict,
        "multinomial NB": rivals.naive_bayes(train).predict,
        "linear SVM": rivals.svm(train, 3).predict,
        "jieba + multinomial NB": rivals.naive_bayes(train, jieba.lcut).predict,
        "searchnb, one text a call": lambda part: [
            classifier.classify(text).label for text in part
        ],
        "tuned fastText, one text a call": lambda part: [tuned.predict_one(text) for text in part],
    }
    classifier.classify_many(texts(train))
    times = race(runners, texts(test))
    scores = {name: accuracy(runner(texts(test)), test) for name, runner in runners.items()}
    heading("Classifying thucnews", "", "µs a text", "against tuned fastText", "accuracy")
    for name, time in times.items():
        rival = times["tuned fastText, one text a call" if "one text" in name else "tuned fastText"]
        row(name, [f"{time:.1f}", f"{rival / time:.2f}x", scores[name]])
    large = {"ours": _ours(classifier, 2), "theirs": tuned.predict}
    ours, theirs = race(large, texts(list(synthetic(120_000)))).values()
    row("searchnb, two threads", [f"{ours:.1f}", f"{theirs / ours:.2f}x", ""])
    _chart({name: (1e6 / times[name], scores[name]) for name in runners if "," not in name})


def _chart(points: dict[str, tuple[float, float]]) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": ""})
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, point in points.items():
        axes.scatter(*point, color="#d9480f" if name == "searchnb" else "#5b6b7d")
        below = name == "multinomial NB"
        axes.annotate(
            name, point, xytext=(0, -14 if below else 7), textcoords="offset points", ha="center"
        )
    axes.set(xscale="log", xlabel="headlines a second, one core", ylabel="accuracy on thucnews, %")
    axes.margins(0.18)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(Path(__file__).parents[1] / "docs" / "speed.svg", metadata={"Date": None})


def processes() -> None:
    folder, train = scratch(), source("thucnews")["train"]
    model, lines = folder / "model.bin", folder / "lines.txt"
    lines.write_text("\n".join(texts(read("thucnews", "test"))), "utf-8")
    heading("Whole processes on thucnews, median of 3", "", "searchnb", "tuned fastText", "ratio")

    def compare(name: str, ours: float, theirs: float) -> None:
        row(name, [ours, theirs, f"{theirs / ours:.1f}x"])

    def both(ours: list[object], theirs: list[object]) -> Any:
        runs = []
        for number in range(4):  # the first fills the disk cache and numba's
            command = [*SEARCHNB, *ours, "-i", folder / str(number)]
            runs.append([process(*command), process(*FASTTEXT, *theirs)])
        return np.median(runs[1:], axis=0).T.tolist()

    compare("index or train, s", *both(["index", train], ["train", train, model])[0])
    compare(
        "classify one text, s", *both(["classify", "央行降息"], ["predict", model, "央行降息"])[0]
    )
    times, peaks = both(["classify", "-f", lines], ["predict", model, lines])
    compare("classify 9,959 lines, s", *times)
    compare("its peak memory, MB", *peaks)
    lines.write_text("\n".join(text for _, text in synthetic(10**6)), "utf-8")
    times, peaks = both(["classify", "-f", lines], ["predict", model, lines])
    compare("classify a million lines, s", *times)
    compare("its peak memory, MB", *peaks)
    compare("on disk, MB", disk_use(str(folder / "0"))[1], os.path.getsize(model) / 1e6)


def appends() -> None:
    train, new = read("thucnews", "train"), shuffled(read("thucnews", "test"))[:3000]
    retraining = seconds(rivals.FastText.train, train, rivals.TUNED)
    pair = [build(train), build([*train, *synthetic(9 * len(train))])]

    def append(classifier: Classifier, label: str, text: str) -> None:
        classifier.add(label, text)
        classifier.classify(text[::-1])

    times = np.array(
        [[seconds(append, classifier, *document) for classifier in pair] for document in new]
    )
    title = f"3,000 durable appends with the next classify, ms; retraining: {retraining:.1f} s"
    heading(title, "documents", "median", "p99", "worst", "retraining / median")
    for classifier, column in zip(pair, times.T, strict=True):
        figures = (np.percentile(column, [50, 99, 100]) * 1000).tolist()
        row(f"{len(classifier):,}", [*figures, f"{retraining / np.median(column):.0f}x"], 1)


def wide() -> None:
    heading(
        "Batch classifying, one core, µs a text", "corpus", "searchnb", "tuned fastText", "ratio"
    )
    sets = {
        name: (read(name, "train"), name) for name in ("sogou", "clinc150", "banking77", "20news")
    }
    sets["200 headlines"] = shuffled(read("thucnews", "train"))[:200], "thucnews"
    sets["a million headlines"] = list(synthetic(10**6)), "thucnews"
    for name, (train, tested) in sets.items():
        # Epochs change fastText's training time, and not its prediction time.
        rival = rivals.FastText.train(train, {**rivals.TUNED, "epoch": 1})
        with build(train) as classifier:
            classifier.classify_many(texts(train)[:200_000])
            unseen = texts(shuffled(read(tested, "test")))
            ours, theirs = race(
                {"ours": _ours(classifier), "theirs": rival.predict}, unseen
            ).values()
        row(name, [ours, theirs, f"{theirs / ours:.1f}x"], 1)


def scale() -> None:
    heading("Indexing synthetic headlines", "documents", "s", "µs each", "peak MB", "MB on disk")
    for count in (100_000, 300_000, 1_000_000):
        folder = scratch()
        with open(folder / "rows.tsv", "w", encoding="utf-8") as file:
            file.writelines(f"{label}\t{text}\n" for label, text in synthetic(count))
        time, peak = process(*SEARCHNB, "index", folder / "rows.tsv", "-i", folder / "c")
        row(f"{count:,}", [time, time / count * 1e6, peak, disk_use(str(folder / "c"))[1]], 1)


def search_method() -> None:
    from whoosh.index import open_dir

    path, articles = build(read("sogou", "train")).path, texts(read("sogou", "test"))

    def plain() -> None:
        indexes = [open_dir(str(folder)) for folder in Path(path, "classes").iterdir()]
        readers = [index.reader() for index in indexes]
        for article in articles:
            for word in set(rivals.words(article)):
                for reader in readers:
                    reader.doc_frequency("text", word)

    ours = seconds(Classifier.open(path).classify_many, articles, method="search", threads=1)
    theirs = seconds(plain)
    heading("The search method on Sogou's test articles", "", "searchnb", "plain Whoosh", "ratio")
    row("seconds, from a fresh open", [ours, theirs, f"{theirs / ours:.0f}x"])


def tuning() -> None:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.model_selection import GridSearchCV
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    train = shuffled(read("thucnews", "train"))
    path, options = build(train).path, {"tfidf": False, "pairs": False, "max_df": 1.0}

    def tune() -> Any:
        return Classifier.open(path).tune(methods=["multinomial"], save=False, **options)

    grid = [trial.options["alpha"] for trial in tune().trials]
    vectorizer = CountVectorizer(analyzer=rivals.words)
    piped = GridSearchCV(make_pipeline(vectorizer, MultinomialNB()), {"multinomialnb__alpha": grid})
    once = make_pipeline(vectorizer, GridSearchCV(MultinomialNB(), {"alpha": grid}))
    ours = seconds(tune)
    heading(f"A search over {len(grid)} alphas on thucnews, from raw text", "", "s", "ratio")
    row("searchnb", [ours, ""])
    for name, rival in (
        ("GridSearchCV on a pipeline", piped),
        ("GridSearchCV, vectorised once", once),
    ):
        theirs = seconds(partial(rival.fit, texts(train), labels(train)))
        row(name, [theirs, f"{theirs / ours:.1f}x"])


if __name__ == "__main__":
    compileall.compile_dir(Path(searchnb.__file__).parent, quiet=1)
    parts = (headlines, processes, appends, wide, scale, search_method, tuning)
    run_parts({part.__name__: part for part in parts})
