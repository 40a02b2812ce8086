"""An evaluation's figures as tables of strings, for the terminal and for the page."""

from collections.abc import Sequence
from typing import NamedTuple

from searchnb.evaluation.metrics import Evaluation

_FIGURES = ["precision", "recall", "F1", "G-mean"]


class TextTable(NamedTuple):
    head: list[str]
    rows: list[list[str]]
    left: tuple[int, ...] = (0,)  # the columns of text; the rest are figures


def _percent(values: dict[str, float]) -> list[str]:
    return [f"{values[name]:.2%}" for name in ("precision", "recall", "f1", "g_mean")]


def notes(evaluation: Evaluation) -> list[str]:
    lines = []
    if count := evaluation.in_collection:
        lines.append(f"Test texts that the collection holds, which flatter the figures: {count:,}.")
    if count := evaluation.near_copies:
        lines.append(f"Near-copies of other texts, which were left out with them: {count:,}.")
    if unknown := evaluation.unknown_labels:
        names = ", ".join(sorted(unknown)[:5]) + (", ..." if len(unknown) > 5 else "")
        total = sum(unknown.values())
        lines.append(f"Test texts whose label has no class, counted as wrong: {total:,} ({names}).")
    return lines


def summary(evaluations: Sequence[Evaluation]) -> TextTable:
    rows = [
        [
            e.method,
            f"{e.accuracy:.2%}",
            *_percent(e.average()),
            f"{e.calibration_error:.3f}",
            f"{e.abstentions:,}",
        ]
        for e in evaluations
    ]
    return TextTable(["method", "accuracy", *_FIGURES, "calibration error", "no answer"], rows)


def per_class(evaluation: Evaluation) -> TextTable:
    rows = [[label, *_percent(v), f"{v['support']:,}"] for label, v in evaluation.per_class.items()]
    for name, weighted in (("(macro average)", False), ("(weighted average)", True)):
        rows.append([name, *_percent(evaluation.average(weighted=weighted)), ""])
    return TextTable(["class", *_FIGURES, "texts"], rows)


def confusion(evaluation: Evaluation) -> TextTable:
    rows = [
        [f"{number} {label}", *map(str, counts)]
        for number, (label, counts) in enumerate(
            zip(evaluation.labels, evaluation.confusion.tolist(), strict=True), 1
        )
    ]
    return TextTable(["label \\ answer", *(str(n + 1) for n in range(len(rows))), "none"], rows)


def confusions(evaluation: Evaluation) -> TextTable:
    rows = [[label, answer, f"{count:,}"] for label, answer, count in evaluation.confusions(12)]
    return TextTable(["label", "answer", "texts"], rows, (0, 1))


def by_length(evaluation: Evaluation) -> TextTable:
    rows = [
        [b["characters"], f"{b['accuracy']:.2%}", f"{b['texts']:,}"] for b in evaluation.by_length
    ]
    return TextTable(["characters", "accuracy", "texts"], rows)


def coverage(evaluation: Evaluation) -> TextTable:
    rows = [
        [f"{row['minimum']:.2f}", f"{row['coverage']:.1%}", f"{row['precision']:.1%}"]
        for row in evaluation.coverage()
    ]
    return TextTable(["minimum", "answered", "right"], rows, ())


def mistakes(evaluation: Evaluation) -> TextTable:
    rows = [
        [m.label, m.answer, f"{m.probability:.3f}", m.text[:300] + "…" * (len(m.text) > 300)]
        for m in evaluation.mistakes(40)
    ]
    return TextTable(["label", "answer", "probability", "text"], rows, (0, 1, 3))
