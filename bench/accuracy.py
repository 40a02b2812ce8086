"""The default method's accuracy beside its rivals', and under growth and other strains."""

import warnings

import numpy as np
import opencc
from sklearn.metrics import f1_score, roc_auc_score

from bench import rivals
from bench.common import accuracy, build, heading, row, run_parts, seconds
from bench.corpora import LONG, NAMES, Rows, first_of_each, labels, read, scratch, shuffled, texts
from searchnb import Classifier


def _score(classifier: Classifier, test: Rows) -> float:
    return accuracy(classifier.classify_many(texts(test)).labels, test)


def _best_svm(name: str, train: Rows, test: Rows) -> list[str]:
    """The better of two feature sets, judged on the test split, which favours the SVM."""
    sets = (0, 2 if name in LONG else 3)
    answers = [list(rivals.svm(train, characters).predict(texts(test))) for characters in sets]
    return max(answers, key=lambda given: accuracy(given, test))


def table() -> None:
    columns = (
        "searchnb",
        "SVM",
        "fastText",
        "multinomial NB",
        "`search`",
        "macro-F1",
        "SVM's",
        "ECE",
    )
    heading("Accuracy on the test splits, %", "corpus", *columns)
    results = []
    for name in NAMES:
        train, test = read(name, "train"), read(name, "test")
        with build(train) as classifier:
            ours, by_search = classifier.evaluate(test), classifier.evaluate(test, method="search")
        svm = _best_svm(name, train, test)
        settings = [rivals.TUNED, {"epoch": 25, "lr": 0.5, "dim": 50}]
        if name in LONG:  # character n-grams take too long on articles
            settings[0] = {"epoch": 10, "lr": 0.5, "wordNgrams": 2, "dim": 50}
        else:
            settings.append({"epoch": 50, "lr": 1.0, "wordNgrams": 2, "dim": 50})
        fast = (rivals.FastText.train(train, chosen).predict(texts(test)) for chosen in settings)
        results.append(
            [
                100 * ours.accuracy,
                accuracy(svm, test),
                max(accuracy(answers, test) for answers in fast),
                accuracy(rivals.naive_bayes(train).predict(texts(test)), test),
                100 * by_search.accuracy,
                100 * ours.macro_f1,
                100 * float(f1_score(labels(test), svm, average="macro")),
                ours.calibration_error,
            ]
        )
        row(name, [*results[-1][:-1], f"{results[-1][-1]:.3f}"])
    mean = np.mean(results, axis=0).tolist()
    row("**mean**", [*mean[:-1], f"{mean[-1]:.3f}"])


def few() -> None:
    heading("Few documents a class: searchnb / SVM, mean of 3 draws", "corpus", "1", "5", "20")
    results = np.zeros((len(NAMES), 3, 2))
    for n, name in enumerate(NAMES):
        test = shuffled(read(name, "test"))[: 500 if name in LONG else 2000]
        for s, size in enumerate((1, 5, 20)):
            for seed in range(3):
                train = first_of_each(shuffled(read(name, "train"), seed), size)
                with warnings.catch_warnings(action="ignore"), build(train) as classifier:
                    svm = accuracy(_best_svm(name, train, test), test)
                    results[n, s] += _score(classifier, test) / 3, svm / 3
        row(name, [f"{ours:.1f} / {svm:.1f}" for ours, svm in results[n]])
    row("**mean**", [f"{ours:.1f} / {svm:.1f}" for ours, svm in results.mean(axis=0)])


def growth() -> None:
    heading("Growth by single `add` calls", "corpus", "bulk", "shuffled", "class by class")
    for name in ("smp2019_ecdt", "fewclue_tnews", "waimai_10k", "banking77", "thucnews"):
        train, test = read(name, "train"), read(name, "test")
        scores = [_score(build(train), test)]
        for order in (shuffled(train), sorted(shuffled(train), key=lambda pair: pair[0])):
            with build([]) as classifier:
                for label, text in order:
                    classifier.add(label, text)
                scores.append(_score(classifier, test))
        row(name, scores)


def new_class() -> None:
    columns = "recall with 20", "cost", "refitted", "recall with 200", "cost", "refitted"
    heading("A class of thucnews withheld, then appended; cost to the others", "class", *columns)
    train, test = shuffled(read("thucnews", "train")), read("thucnews", "test")
    results = []
    for label in sorted(set(labels(train))):
        own, rest = ([r for r in test if (r[0] == label) == side] for side in (True, False))
        with build(r for r in train if r[0] != label) as classifier:
            before, cells = _score(classifier, rest), []
            for size in (20, 200):
                classifier.add_many([r for r in train if r[0] == label][:size])
                cells += [_score(classifier, own), before - _score(classifier, rest)]
                classifier.backup(copy := scratch() / "copy")
                with Classifier.open(copy) as refitted:
                    refitted.refit()
                    cells.append(_score(refitted, own))
        results.append(cells)
        row(label, cells)
    row("**mean**", np.mean(results, axis=0).tolist())


def other() -> None:
    heading("Other checks", "check", "result")
    train, test = read("thucnews", "train"), read("thucnews", "test")
    classifier = build(train)
    row("thucnews", [_score(classifier, test)])
    for config in ("s2t", "s2tw"):
        convert = opencc.OpenCC(config).convert
        row(f"in Traditional ({config})", [_score(classifier, [(a, convert(b)) for a, b in test])])
    for limit in (None, 3_000_000, 1_000_000):
        size = classifier.export(path := scratch() / "export", max_size=limit)
        row(f"exported to {size / 1e6:.2f} MB", [_score(Classifier.open(path), test)])
    with build([]) as grown:
        for label in classifier.labels:
            grown.add_many(r for r in train if r[0] == label)
        row("indexed one class at a time", [_score(grown, test)])

    noisy, names = shuffled(train), classifier.labels
    count, chance = len(noisy) // 20, np.random.default_rng(0)
    for i, (label, text) in enumerate(noisy[:count]):
        noisy[i] = str(chance.choice([name for name in names if name != label])), text
    flipped, audited = set(noisy[:count]), build(noisy)
    row("audit, seconds", [seconds(audited.audit)])
    found = sum((s.label, s.text) in flipped for s in audited.audit(count))
    row("flipped labels among audit's top rows, %", [100 * found / count])

    intents = build(read("clinc150", "train"))
    inside, outside = (
        intents.classify_many(texts(read("clinc150", split))).confidence
        for split in ("test", "out_of_scope")
    )
    truth = [1] * len(inside) + [0] * len(outside)
    row("clinc150 out-of-scope AUROC", [float(roc_auc_score(truth, [*inside, *outside]))], 4)


if __name__ == "__main__":
    run_parts({"table": table, "few": few, "growth": growth, "new": new_class, "other": other})
