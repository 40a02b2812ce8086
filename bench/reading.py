"""How long a `Reader` takes over each kind of source: python -m bench.reading

It uses only calls that every release has. To time another, put its folder after the command.
"""

import csv
import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import openpyxl

from bench.common import heading
from bench.corpora import read

_TIMED = """
import sys, time
from searchnb import Reader
times = []
for _ in range(3):
    started = time.perf_counter()
    count = sum(1 for _ in Reader(sys.argv[1]))
    times.append(time.perf_counter() - started)
print(count, min(times))
"""


def write_sources(folder: Path, rows: list[tuple[str, str]]) -> None:
    tsv = "".join(f"{label}\t{text}\n" for label, text in rows)
    (folder / "utf-8.tsv").write_text(tsv, "utf-8")
    (folder / "gb18030.tsv").write_text(tsv, "gb18030")
    (folder / "utf-8.tsv.gz").write_bytes(gzip.compress(tsv.encode()))
    with open(folder / "utf-8.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("label", "text"), *rows])
    records = (json.dumps({"label": c, "text": t}, ensure_ascii=False) for c, t in rows)
    (folder / "utf-8.jsonl").write_text("\n".join(records), "utf-8")
    (folder / "fasttext.txt").write_text("".join(f"__label__{c} {t}\n" for c, t in rows), "utf-8")
    book = openpyxl.Workbook()
    for row in [("label", "text"), *rows]:
        book.active.append(row)
    book.save(folder / "book.xlsx")
    for encoding in ("utf-8", "gb18030"):
        for start in range(0, len(rows), 20):
            path = folder / f"{encoding} folders" / rows[start][0] / f"{start}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("\n".join(text for _, text in rows[start : start + 20]), encoding)


def main() -> None:
    trees = [Path(__file__).parents[1], *(Path(tree).resolve() for tree in sys.argv[1:])]
    heading("Reading thucnews, in ms: the best of three", "source", "documents", *map(str, trees))
    with tempfile.TemporaryDirectory() as folder:
        write_sources(Path(folder), read("thucnews", "train"))
        for name in sorted(os.listdir(folder)):
            cells = []
            for tree in trees:
                command, where = [sys.executable, "-c", _TIMED, name], {"PYTHONPATH": str(tree)}
                shown = subprocess.check_output(command, cwd=folder, env=os.environ | where)
                count, seconds = shown.split()
                cells.append(f"{1000 * float(seconds):.0f}")
            print(f"| {name} | {int(count):,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
