"""Building, timing and printing."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from bench.corpora import Rows, scratch
from searchnb import Classifier

SEARCHNB = [sys.executable, "-m", "searchnb"]

# Linux counts a parent's memory in its child's peak, so a small go-between starts the command.
_MEASURED = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def build(rows: Iterable[tuple[str, str]], **settings: Any) -> Classifier:
    classifier = Classifier.create(scratch(), **settings)
    classifier.add_many(rows)
    return classifier


def accuracy(answers: Iterable[object], rows: Rows) -> float:
    return 100 * sum(a == label for a, (label, _) in zip(answers, rows, strict=True)) / len(rows)


def seconds(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def process(*command: object) -> tuple[float, float]:
    """A whole process's seconds and peak memory in MB."""
    done = subprocess.run(
        [sys.executable, "-c", _MEASURED, *map(str, command)], capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    elapsed, peak = map(float, done.stdout.split())
    return elapsed, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def disk_use(folder: str) -> tuple[int, float]:
    """The number of files, and their size in MB."""
    sizes = [os.path.getsize(f"{at}/{name}") for at, _, names in os.walk(folder) for name in names]
    return len(sizes), sum(sizes) / 1e6


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")


def row(name: object, cells: Sequence[object], digits: int = 2) -> None:
    shown = (f"{cell:,.{digits}f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {name} | {' | '.join(shown)} |", flush=True)


def run_parts(parts: dict[str, Callable[[], None]]) -> None:
    """The parts named on the command line, or all."""
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"no part {unknown.pop()}; choose from {', '.join(parts)}")
    for name in sys.argv[1:] or parts:
        parts[name]()
