"""An evaluation as one HTML page, with no script and nothing to fetch."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

import numpy as np

from searchnb.evaluation.label_sets import MultiLabelEvaluation
from searchnb.evaluation.metrics import NONE, Evaluation
from searchnb.reports import tables

_LARGEST_MATRIX = 200
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def _table(table: tables.TextTable) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return "".join(
            f'<{tag} class="{"text" if i in table.left else ""}">{escape(cell)}</{tag}>'
            for i, cell in enumerate(cells)
        )

    body = "".join(f"<tr>{row('td', cells)}" for cells in table.rows)
    return (
        f'<div class="scroll"><table><thead><tr>{row("th", table.head)}<tbody>{body}</table></div>'
    )


def _section(title: str, note: str, *content: str) -> str:
    return f"<section><h2>{title}</h2><p>{escape(note)}</p>{''.join(content)}</section>"


def _side(*sections: str) -> str:
    return f'<div class="side">{"".join(sections)}</div>'


def _matrix(evaluation: Evaluation) -> str:
    confusion, labels = evaluation.confusion, [*evaluation.labels, NONE]
    errors = confusion.sum(axis=1) - confusion.diagonal()
    shown = np.sort(np.argsort(-errors, kind="stable")[:_LARGEST_MATRIX]).tolist()
    columns = [c for c in shown if c < len(evaluation.labels)]
    columns += [len(evaluation.labels)] if evaluation.abstentions else []
    names = [escape(label) for label in labels]
    rows = []
    for r in shown:
        cells = []
        for c in columns:
            count = confusion[r, c]
            depth = 0.12 + 0.5 * (count / max(confusion[r].sum(), 1)) ** 0.5
            colour = f"rgba({'40,120,200' if r == c else '220,70,40'},{depth:.2f})"
            style = f'style="background:{colour}" title="{names[r]} → {names[c]}"'
            cells.append(f"<td {style}>{count}" if count else "<td>")
        rows.append(f"<tr><th>{names[r]}</th>{''.join(cells)}")
    head = "".join(f"<th>{names[c]}" for c in columns)
    note = "A row for each true label, a column for each answer."
    if isinstance(evaluation, MultiLabelEvaluation):
        note += " A text counts once, by the best label that it was given."
    if len(shown) < len(confusion):
        note += f" These are the {len(shown)} classes with the most mistakes."
    table = (
        f'<table class="matrix{" dense" if len(shown) > 25 else ""}"><thead><tr><td>{head}<tbody>'
    )
    return _section(
        "Confusion matrix", note, f'<div class="scroll">{table}{"".join(rows)}</table></div>'
    )


def _plot(points: list[tuple[float, float]], x_name: str, y_name: str, diagonal: bool) -> str:
    floor = (
        0.0 if diagonal else min(0.95, np.floor(min((y for _, y in points), default=0) * 20) / 20)
    )

    def place(x: float, y: float) -> tuple[str, str]:
        return f"{60 + 340 * x:.1f}", f"{260 - 245 * (y - floor) / (1 - floor):.1f}"

    def line(stops: list[tuple[float, float]], style: str) -> str:
        path = " ".join(",".join(place(*stop)) for stop in stops)
        return f'<polyline points="{path}" fill="none" {style}/>'

    marks = []
    for tick in np.linspace(0, 1, 6):
        level = floor + tick * (1 - floor)
        x, y = place(tick, level)
        marks.append(line([(0, level), (1, level)], 'stroke="#e3e7ec"'))
        marks.append(f'<text x="54" y="{y}" dy="4" text-anchor="end">{level:.0%}</text>')
        marks.append(f'<text x="{x}" y="278" text-anchor="middle">{tick:.0%}</text>')
    if diagonal:
        marks.append(line([(0, 0), (1, 1)], 'stroke="#98a2ad" stroke-dasharray="4"'))
    marks.append(line(points, 'stroke="#2878c8" stroke-width="2"'))
    marks += ['<circle cx="{}" cy="{}" r="3" fill="#2878c8"/>'.format(*place(*p)) for p in points]
    marks.append(f'<text x="230" y="297" text-anchor="middle">{x_name}</text>')
    marks.append(
        f'<text transform="translate(14,140) rotate(-90)" text-anchor="middle">{y_name}</text>'
    )
    return f'<svg viewBox="0 0 420 305" role="img" aria-label="{y_name}">{"".join(marks)}</svg>'


def _details(evaluation: Evaluation) -> list[str]:
    reliability = [(b["probability"], b["accuracy"]) for b in evaluation.reliability]
    coverage = [(row["coverage"], row["precision"]) for row in evaluation.coverage()]
    return [
        _matrix(evaluation),
        _side(
            _section("Classes", "", _table(tables.per_class(evaluation))),
            _section("Commonest confusions", "", _table(tables.confusions(evaluation))),
        ),
        _side(
            _section(
                "Reliability",
                "On the diagonal, a probability is how often the answer is right.",
                _plot(reliability, "probability", "share right", diagonal=True),
                _section("Accuracy by length", "", _table(tables.by_length(evaluation))),
            ),
            _section(
                "Precision against coverage",
                "Of the best label. --precision chooses the minimum for you.",
                _plot(coverage, "share answered", "share right", diagonal=False),
                _table(tables.coverage(evaluation)),
            ),
        ),
        _section(
            "Worst mistakes", "The most confident first.", _table(tables.mistakes(evaluation))
        ),
    ]


def page(evaluations: Sequence[Evaluation]) -> str:
    first = evaluations[0]
    body = [
        f"<h1>Evaluation: {len(first.truth):,} texts, {first.protocol}</h1>",
        *(f"<p>{escape(note)}</p>" for note in tables.notes(first)),
        _table(tables.summary(evaluations)),
    ]
    for evaluation in evaluations:
        if len(evaluations) > 1:
            body.append(f"<h1>{escape(evaluation.method)}</h1>")
        body += _details(evaluation)
    style = files(__package__).joinpath("report.css").read_text("utf-8")
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>searchnb evaluation</title><style>{style}</style>"
        f"<body>{''.join(body)}</body></html>"
    )
