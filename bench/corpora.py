"""The public corpora, which are not part of the project. docs/benchmarks.md gives their layout."""

import gzip
import json
import os
import random
import tarfile
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from searchnb import Reader

Rows = list[tuple[str, str]]

ROOT = Path(os.environ.get("SEARCHNB_CORPORA", Path(__file__).parents[2] / "shared" / "corpora"))
NAMES = (
    "thucnews",
    "tnews",
    "fewclue_tnews",
    "smp2019_ecdt",
    "waimai_10k",
    "shopping_10cats",
    "banking77",
    "clinc150",
    "20news",
    "sogou",
)
LONG = ("20news", "sogou")
MULTI_LABEL = ("duee", "cail_divorce", "goemotions")
VECTORS = os.environ.get("SEARCHNB_VECTORS", "zh.vec")


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="searchnb-bench-")


def scratch() -> Path:
    """A new folder that goes when the process ends."""
    return Path(tempfile.mkdtemp(dir=_scratch().name))


@cache
def source(name: str) -> dict[str, Path]:
    """What `searchnb index` is given for each split."""
    if name != "sogou":
        folder = ROOT / "multilabel" / name if name in MULTI_LABEL else ROOT / name
        return {path.name.split(".")[0]: path for path in folder.iterdir()}
    folder = scratch()
    with tarfile.open(ROOT / "sogou.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return {split: folder / "sogou" / split for split in ("train", "test")}


@cache
def read(name: str, split: str) -> Rows:
    """A multi-label corpus has a list in the place of each label."""
    if name == "sogou":
        return [(label, text) for label, text, _ in Reader(source(name)[split])]
    with gzip.open(source(name)[split], "rt", encoding="utf-8", newline="\n") as file:
        if name in MULTI_LABEL:
            return [(item["labels"], item["text"]) for item in map(json.loads, file)]
        return [(a, b) for a, _, b in (line.rstrip("\n").partition("\t") for line in file)]


def shuffled(rows: Rows, seed: int = 0) -> Rows:
    return random.Random(seed).sample(rows, len(rows))


def first_of_each(rows: Rows, count: int, skip: int = 0) -> Rows:
    by_label: dict[str, Rows] = {}
    for row in rows:
        by_label.setdefault(row[0], []).append(row)
    return [row for own in by_label.values() for row in own[skip : skip + count]]


def texts(rows: Rows) -> list[str]:
    return [text for _, text in rows]


def labels(rows: Rows) -> list[str]:
    return [label for label, _ in rows]


def synthetic(count: int) -> Iterator[tuple[str, str]]:
    """Halves of two headlines of a class around a made-up name, so the vocabulary keeps growing."""
    chance = random.Random(0)
    rows = sorted(read("thucnews", "train"))
    characters = sorted({c for _, text in rows[::20] for c in text if "一" <= c <= "鿿"})
    for _ in range(count):
        at = chance.randrange(len(rows))
        label, first = rows[at]
        other, second = rows[max(at - chance.randrange(1, 2000), 0)]
        second = second if other == label else first
        name = "".join(chance.choices(characters, k=2))
        yield label, first[: chance.randint(5, 11)] + name + second[-chance.randint(5, 11) :]
