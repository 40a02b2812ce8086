"""From a key press to the next text, in a real browser, with the label on disk.

python -m bench.workbench [keys] [million]
"""

from contextlib import closing
from typing import Any

import numpy as np

from bench import corpora
from bench.common import heading, row, run_parts
from searchnb import Classifier
from tests.browser import chromium
from tests.serving import Server

# From the key's own timestamp until the frame that shows another text has been drawn.
_STOPWATCH = """() => {
  window.timed = new Promise((resolve) => {
    const shown = () => document.querySelector(".card")?.dataset.id;
    const before = shown();
    addEventListener("keydown", ({ timeStamp }) => {
      new MutationObserver((_, observer) => {
        if (shown() === before) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
      }).observe(document.body, { childList: true, subtree: true });
    }, { once: true, capture: true });
  });
}"""


def _press(page: Any, key: str) -> float:
    page.evaluate(_STOPWATCH)
    page.keyboard.press(key)
    return float(page.evaluate("() => window.timed"))


def _rows(size: int) -> dict[str, str]:
    """Nine classes, so that each has a digit of its own."""
    labels = sorted(set(corpora.labels(corpora.read("thucnews", "train"))))[:9]
    truth: dict[str, str] = {}
    for label, text in corpora.synthetic(2 * size):
        if label in labels and len(truth) < size:
            truth[text.strip()] = label
    return truth


def sitting(size: int, learnt: int, presses: int) -> list[float]:
    """Each text gets its true label, as fast as the page shows it."""
    truth, path = _rows(size + learnt), corpora.scratch()
    labels, texts = sorted(set(truth.values())), list(truth)
    with Classifier.create(path) as classifier:
        classifier.pool.name_classes(labels)
        classifier.pool.add(texts[learnt:])
        classifier.add_many((truth[text], text) for text in texts[:learnt])
    with Server(path) as server, chromium() as browser, closing(browser.new_page()) as page:
        page.goto(server.link)
        times = []
        for _ in range(presses):
            label = truth[page.locator(".passage").text_content(timeout=300_000).strip()]
            times.append(_press(page, str(labels.index(label) + 1)))
    return times


def _table(*cases: tuple[int, int, int]) -> None:
    columns = ("pool", "documents at first", "presses", "median", "95th percentile", "slowest")
    heading("Key press to next text, ms", *columns)
    for size, learnt, presses in cases:
        figures = np.percentile(sitting(size, learnt, presses), [50, 95, 100]).tolist()
        row(f"{size:,}", [f"{learnt:,}", presses, *figures], digits=0)


if __name__ == "__main__":
    run_parts(
        {
            "keys": lambda: _table((100_000, 0, 500), (100_000, 5_000, 300)),
            "million": lambda: _table((1_000_000, 0, 300)),
        }
    )
