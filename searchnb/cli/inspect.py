"""Commands that look inside a collection."""

import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from searchnb.cli import options as shared
from searchnb.cli.output import clipped, counted, note, plain, print_json, print_table
from searchnb.documents import labels_text

if TYPE_CHECKING:
    from searchnb.browsing.searching import Hit

_SHOWN = 120  # characters of a document

_REASONS = {
    "nothing_known": "the text has no known letter, digit or emoji",
    "too_unsure": "no class is likely enough",
    "no_class": "the text is like those of no class",
}


@click.command()
@shared.index
@click.option("--words", is_flag=True, help="List each class's most telling words.")
@shared.as_json
def info(path: str, words: bool, json_: bool) -> None:
    """Show a collection's classes and settings.

    Example: searchnb info --words
    """
    from searchnb.methods import from_spec

    classifier = shared.opened(path)
    facts = classifier.info()
    if words:
        facts["words"] = classifier.telling_words()
    if json_:
        print_json(facts)
        return
    click.echo(
        f"{counted(facts['documents'], 'document')} in {counted(len(facts['classes']), 'class')}"
    )
    click.echo(f"Method: {from_spec(facts['method'])}")
    for model in facts.get("embeddings", ()):
        click.echo(plain("Embedding: {model} ({kind}, {dimensions} dimensions)".format(**model)))
    lists = (
        counted(len(facts["user_words"]), "user word"),
        counted(len(facts["stop_words"]), "stop word"),
    )
    click.echo(plain("Segmenter: {}, {}, {}".format(facts["segmenter"], *lists)) + "\n")
    rows = [
        [label, f"{size:,}", *([" ".join(facts["words"].get(label, []))] if words else [])]
        for label, size in facts["classes"].items()
    ]
    print_table(["class", "documents", *["telling words"] * words], rows, (0, 2))


def _painted(text: str, spans: Iterable[tuple[int, int, Callable[[str], str]]]) -> str:
    pieces, at = [], 0
    for start, end, paint in spans:
        if end > at:
            pieces += [plain(text[at:start]), paint(plain(text[max(at, start) : end]))]
            at = end
    return "".join([*pieces, plain(text[at:])])


def _mark(word: str) -> str:
    if sys.stdout.isatty():
        return click.style(word, fg="yellow", bold=True)
    return f"[{word}]"


def _print_hits(hits: list[Hit]) -> None:
    for hit in hits:
        begin = (
            max(hit.highlights[0][0] - 30, 0) if hit.highlights and len(hit.text) > _SHOWN else 0
        )
        text = clipped(hit.text[begin:], _SHOWN)
        spans = [(a - begin, b - begin, _mark) for a, b in hit.highlights if b - begin <= _SHOWN]
        excerpt = "…" * bool(begin) + _painted(text, spans)
        click.echo(f"{plain(hit.id)}\t{plain(labels_text(hit.label))}\t{hit.score:.2f}\t{excerpt}")


@click.command()
@click.argument("query", nargs=-1, required=True)
@shared.index
@click.option("--label", "labels", multiple=True, help="Search this class only. Can be repeated.")
@click.option("-n", "--limit", type=click.IntRange(1), default=10, help="Default: 10.")
@shared.as_json
def search(
    query: tuple[str, ...], path: str, labels: tuple[str, ...], limit: int, json_: bool
) -> None:
    """Find documents with Whoosh's query syntax. A line is id, label, score and text.

    Example: searchnb search '降息 OR 加息' --label 财经
    """
    hits = shared.opened(path).search(" ".join(query), labels=labels or None, limit=limit)
    for hit in hits if json_ else ():
        print_json(hit.as_dict())
    if not json_:
        _print_hits(hits)
    if not hits:
        note("No document matches.")


@click.command()
@click.argument("text")
@shared.index
@click.option("--similar", type=click.IntRange(0), default=3, help="Documents to show. Default: 3.")
@shared.method
@shared.as_json
def explain(
    text: str, path: str, similar: int, method: str | None, options: dict[str, Any], json_: bool
) -> None:
    """Show each word's push towards the winner (green) and the runner-up (red).

    Example: searchnb explain 央行宣布降息
    """
    why = shared.opened(path).explain(text, method=method, similar=similar, **options)
    if json_:
        print_json(why.as_dict())
        return
    if why.corrected:
        click.echo("This text was relabelled, and that settles its answer.")
    if why.reason:
        click.echo(f"No answer: {_REASONS[why.reason]}.")
    if why.winner is None or not why.parts:
        return
    rival = f", ahead of {why.runner_up}" if why.runner_up else ""
    closest = "The closest is " if why.reason else ""
    click.echo(plain(f"{closest}{why.winner} ({why.probability:.4f}){rival}"))
    for label in why.label_set[1:]:
        pushes = sorted(zip(why.pushes[label], why.parts, strict=True), reverse=True)[:5]
        words = dict.fromkeys(part.word for push, part in pushes if push > pushes[0][0] / 4)
        click.echo(plain(f"Also {label}, above all for: {' '.join(words)}"))
    strongest = max(abs(part.winner - part.runner_up) for part in why.parts)

    def paint(lead: float) -> Callable[[str], str]:
        colour = None if abs(lead) < strongest / 10 else "green" if lead > 0 else "red"
        return lambda word: click.style(word, fg=colour, bold=abs(lead) > strongest / 2)

    spans = [(p.start, p.end, paint(p.winner - p.runner_up)) for p in why.parts if p.end <= 1000]
    click.echo(_painted(clipped(text, 1000), spans) + "\n")
    parts = sorted(why.parts, key=lambda part: -abs(part.winner - part.runner_up))
    rows = [
        (part.word, [part.winner, part.runner_up])
        for part in sorted(parts[:30], key=lambda p: p.start)
    ]
    if rest := parts[30:]:
        rows.append(
            ("(other words)", [sum(p.winner for p in rest), sum(p.runner_up for p in rest)])
        )
    shown = [label for label in (why.winner, why.runner_up) if label]
    for name, values in (
        ("(meaning)", why.meaning),
        ("(prior)", why.priors),
        ("(score)", why.scores),
    ):
        if values:
            rows.append((name, [values[label] for label in shown]))
    head = ["word", why.winner]
    if why.runner_up:
        head += [why.runner_up, "lead"]
        rows = [(word, [ours, theirs, ours - theirs]) for word, (ours, theirs) in rows]
    print_table(
        head, ([word, *(f"{v:+.2f}" for v in values[: len(head) - 1])] for word, values in rows)
    )
    if why.similar:
        click.echo("\nSimilar documents:")
        _print_hits(why.similar)
