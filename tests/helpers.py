import gzip
import os
import random
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

from searchnb.collection.snapshot import Snapshot
from searchnb.counts.statistics import PRESENCE

ROOT = Path(__file__).parents[1]
CORPORA = Path(os.environ.get("SEARCHNB_CORPORA", ROOT.parent / "shared" / "corpora"))
SEARCHNB = [sys.executable, "-m", "searchnb"]
NEWS = [
    tuple(line.split("\t"))
    for line in (files("searchnb") / "sample" / "headlines.tsv").read_text("utf-8").splitlines()
]
QUERIES = [
    "央行下调利率",
    "主队晋级决赛",
    "新款手机芯片发布",
    "电影票房 电影主演",
    "银行股上涨的冠军",
]

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such thing")


def corpus(name, split):
    if not (CORPORA / name).exists():
        pytest.skip("the public corpora are not here")
    with gzip.open(
        CORPORA / name / f"{split}.tsv.gz", "rt", encoding="utf-8", newline="\n"
    ) as file:
        return [tuple(line.rstrip("\n").split("\t", 1)) for line in file]


def made_up(count, classes=4, seed=0):
    """Distinct texts of space-separated words. Each class favours some, and sizes differ."""
    chance, rows = random.Random(seed), {}
    while len(rows) < count:
        c = min(chance.randrange(classes + 1), classes - 1)
        words = [
            f"w{chance.randrange(6) + 4 * c if chance.random() < 0.5 else chance.randrange(150)}"
            for _ in range(chance.randint(2, 8))
        ]
        rows[" ".join(words + ["the"] * (chance.random() < 0.7))] = f"c{c}"
    return [(label, text) for text, label in rows.items()]


def counts(classifier, statistic=PRESENCE):
    """The whole count table, by label."""
    snapshot: Snapshot = classifier._collection.current()
    cells = snapshot.cells(snapshot.table(statistic).merged())
    labels = [snapshot.labels[c] for c in cells.classes]
    keys = zip(cells.keys[cells.rows()].tolist(), labels, strict=True)
    return dict(zip(keys, cells.values.tolist(), strict=True)), snapshot.totals.tolist()


def contents(classifier):
    return sorted(classifier.documents(), key=lambda d: (d.label, d.text, d.id or ""))


def tree(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def run(*arguments, stdin=b"", ok=True, **options):
    """The command in a process of its own."""
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    command = [*SEARCHNB, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=200, **options)
    outputs = done.stdout, done.stderr
    done.stdout, done.stderr = (data.decode().replace(os.linesep, "\n") for data in outputs)
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == ok, done.stderr
    return done


def python(code, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], **options)


def limited(**limits):
    """Options that start a process under these limits. Windows has none."""

    def apply():
        import resource

        for name, value in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))

    return {} if sys.platform == "win32" else {"preexec_fn": apply}
