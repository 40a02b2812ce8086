"""Times every command as a whole process, and every method's library calls, on unlike corpora.

Name corpora to choose them. The synthetic `million` and `classes` (10,000) are left out by default.
A name that ends in `+` gets the word vectors of $SEARCHNB_VECTORS.
"""

import compileall
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import searchnb
from bench.common import SEARCHNB, heading, process, row, seconds
from bench.corpora import MULTI_LABEL, VECTORS, read, scratch, shuffled, source, synthetic, texts
from searchnb import Classifier
from searchnb.methods import METHODS

MADE: dict[str, Callable[[], Iterable[tuple[str, str]]]] = {
    "tiny": lambda: shuffled(read("thucnews", "train"))[:50],
    "million": lambda: synthetic(10**6),
    "classes": lambda: ((f"c{n // 3}", text) for n, (_, text) in enumerate(synthetic(29_990))),
}


def _train_file(name: str, folder: Path) -> Path:
    if name not in MADE:
        return source(name)["train"]
    rows = MADE[name]()
    with open(folder / "train.tsv", "w", encoding="utf-8") as file:
        file.writelines(f"{label}\t{text}\n" for label, text in rows)
    return folder / "train.tsv"


def measure(name: str) -> dict[str, float | str]:
    options = ["--embeddings", VECTORS] * name.endswith("+")
    name = name.removesuffix("+")
    several = name in MULTI_LABEL
    folder, tested = scratch(), "thucnews" if name in MADE else name
    test, path = read(tested, "test"), folder / "collection"
    label, text = test[0][0][0] if several else test[0][0], " ".join(test[0][1][:40].split())
    (folder / "lines.txt").write_text("\n".join(" ".join(t.split()) for t in texts(test)), "utf-8")
    commands: dict[str, list[object]] = {
        "index": ["index", _train_file(name, folder), *options, *["--multi-label"] * several],
        "classify TEXT": ["classify", text],
        "classify --file": ["classify", "-f", folder / "lines.txt"],
        "add": ["add", label, text + " 1"],
        "relabel": ["relabel", label, "other", text + " 1"],
        "remove": ["remove", "other", text + " 1"],
        "undo": ["undo"],
        "log": ["log"],
        "info --words": ["info", "--words"],
        "search": ["search", text[:4]],
        "explain": ["explain", text],
        "evaluate SOURCE": ["evaluate", source(tested)["test"]],
        "evaluate": ["evaluate"],
        "evaluate --folds 5": ["evaluate", "--folds", 5],
        "audit": ["audit"],
        "tune": ["tune", "--dry-run"],
        "refit": ["refit"],
        "export": ["export", folder / "export"],
        "dump": ["dump"],
        "check": ["check"],
        "backup": ["backup", folder / "backup"],
        "pool": ["pool", folder / "lines.txt"],
        "suggest": ["suggest"],
        "configure --precision": ["configure", "--precision", 0.9],
    }
    if several:
        del commands["tune"]
    times: dict[str, float | str] = {
        f"`{title}`": process(*SEARCHNB, *command, "-i", path)[0]
        for title, command in commands.items()
    }
    times["`merge`"] = process(*SEARCHNB, "merge", path, "-i", folder / "merged")[0]
    for method in ["weighted"] if several else METHODS:
        with Classifier.open(path) as classifier:
            classifier.configure(precision=0)
            classifier.set_method(method)
            classifier.classify_many(texts(test))
            batch = seconds(classifier.classify_many, texts(test), threads=1) / len(test)
            single = seconds(list, map(classifier.classify, texts(test))) / len(test)
            append = seconds(classifier.add, label, text + method) + seconds(
                classifier.classify, text
            )
        times[f"method `{method}`"] = f"{batch * 1e6:.0f} / {single * 1e6:.0f} / {append * 1e3:.0f}"
    return times


def main(names: list[str]) -> None:
    compileall.compile_dir(Path(searchnb.__file__).parent, quiet=1)
    columns = [measure(name) for name in names]
    title = "Commands, s. Methods: µs a text in a batch / µs alone / ms to add and classify"
    heading(title, "", *names)
    for key in columns[0]:
        row(key, [column.get(key, "") for column in columns], 1)


if __name__ == "__main__":
    main(sys.argv[1:] or ["tiny", "thucnews", "thucnews+", "clinc150", "duee", "sogou"])
