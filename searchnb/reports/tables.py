"""An evaluation's figures as tables of strings, for the terminal and for the page."""

from collections.abc import Sequence
from typing import NamedTuple

from searchnb.documents import labels_text
from searchnb.evaluation.comparing import Comparison
from searchnb.evaluation.label_sets import MultiLabelEvaluation
from searchnb.evaluation.metrics import NONE, Evaluation

_FIGURES = ["precision", "recall", "F1", "G-mean"]
_ANSWERED = ["answered", "of those right"]


class TextTable(NamedTuple):
    head: list[str]
    rows: list[list[str]]
    left: tuple[int, ...] = (0,)  # the columns of text; the rest are figures


def _percent(values: dict[str, float]) -> list[str]:
    return [f"{values[name]:.2%}" for name in ("precision", "recall", "f1", "g_mean")]


def notes(evaluation: Evaluation) -> list[str]:
    lines = []
    if count := evaluation.chosen:
        instead = "Measure on a test set."
        if evaluation.estimate:
            instead = f"Accuracy on the pool's unlabelled texts: {evaluation.estimate}."
        lines.append(
            f"Documents that were chosen, and not drawn at random: {count:,}. The figures show "
            f"which classes get confused, but are not an estimate of accuracy. {instead}"
        )
    if count := evaluation.in_collection:
        lines.append(f"Test texts that the collection holds, which flatter the figures: {count:,}.")
    if count := evaluation.near_copies:
        lines.append(f"Near-copies of other texts, which were left out with them: {count:,}.")
    if (none := evaluation.no_class)["texts"]:
        lines.append(
            f"Texts of no class: {none['texts']:,}. Rightly left unanswered: {none['caught']:,}."
        )
    if unknown := evaluation.unknown_labels:
        names = ", ".join(sorted(unknown)[:5]) + (", ..." if len(unknown) > 5 else "")
        total = sum(unknown.values())
        lines.append(f"Test texts whose label has no class, counted as wrong: {total:,} ({names}).")
    return lines


def _headline(e: Evaluation) -> dict[str, str]:
    if isinstance(e, MultiLabelEvaluation):
        shares = {
            "micro-F1": e.micro_f1,
            "macro-F1": e.macro_f1,
            "precision": e.micro["precision"],
            "recall": e.micro["recall"],
            "precision at 1": e.precision_at_1,
            "exact": e.accuracy,
        }
        return {name: f"{share:.2%}" for name, share in shares.items()}
    return {
        "accuracy": f"{e.accuracy:.2%}",
        **dict(zip(_FIGURES, _percent(e.average()), strict=True)),
    }


def summary(evaluations: Sequence[Evaluation]) -> TextTable:
    head = ["method", *_headline(evaluations[0]), "calibration error", "no answer"]
    rows = [
        [e.method, *_headline(e).values(), f"{e.calibration_error:.3f}", f"{e.abstentions:,}"]
        for e in evaluations
    ]
    if any(e.abstentions for e in evaluations):
        head += _ANSWERED
        for e, row in zip(evaluations, rows, strict=True):
            row += _answered(e.answered, e.accuracy_answered)
    return TextTable(head, rows)


def _answered(share: float, accuracy: float) -> list[str]:
    return [f"{share:.2%}", f"{accuracy:.2%}" if share else "-"]


def per_class(evaluation: Evaluation) -> TextTable:
    head = ["class", *_FIGURES, "texts", *(_ANSWERED if evaluation.abstentions else [])]
    rows = [
        [
            label,
            *_percent(v),
            f"{v['support']:,}",
            *_answered(v["answered"], v["accuracy_answered"]),
        ]
        for label, v in evaluation.per_class.items()
    ]
    for name, weighted in (("(macro average)", False), ("(weighted average)", True)):
        rows.append([name, *_percent(evaluation.average(weighted=weighted)), "", "", ""])
    return TextTable(head, [row[: len(head)] for row in rows])


def confusion(evaluation: Evaluation) -> TextTable:
    numbers = [str(n + 1) for n in range(len(evaluation.labels))]
    names = [*map(" ".join, zip(numbers, evaluation.labels, strict=True)), NONE]
    counts = evaluation.confusion.tolist()
    rows = [[name, *map(str, row)] for name, row in zip(names, counts, strict=False)]
    return TextTable(["label \\ answer", *numbers, "none"], rows)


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


def verdict(comparison: Comparison) -> str:
    judged = "more than chance" if comparison.significant else "no more than chance could give"
    return (
        f"{comparison.accuracy:.2%} here, {comparison.other_accuracy:.2%} there. "
        f"{len(comparison.better):,} got better and {len(comparison.worse):,} worse, "
        f"which is {judged} (p = {comparison.p_value:.2g})."
    )


def differences(comparison: Comparison, most: int = 20) -> TextTable:
    """The first texts that got worse, and the first that got better."""
    rows = []
    for change, listed in (("worse", comparison.worse), ("better", comparison.better)):
        for text, label, *answers in listed[:most]:
            shown = (labels_text(answer) if answer else "-" for answer in answers)
            rows.append([change, labels_text(label), *shown, text[:80] + "…" * (len(text) > 80)])
        if len(listed) > most:
            rows.append([change, "", "", "", f"and {len(listed) - most:,} more: see --output"])
    return TextTable(["change", "label", "here", "there", "text"], rows, (0, 1, 2, 3, 4))
