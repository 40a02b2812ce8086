"""Commands that measure a collection and improve it."""

from typing import Any

import click

from searchnb.cli import options as shared
from searchnb.cli.index import report_readings, watched
from searchnb.cli.output import clipped, counted, note, plain, print_json, print_table, progress
from searchnb.documents import labels_text
from searchnb.errors import InputError
from searchnb.files.options import ReadOptions
from searchnb.files.outputs import replacing

_WIDEST_MATRIX = 15


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@shared.index
@shared.methods
@click.option("--folds", type=int, help="Cross-validate in place of leave-one-out.")
@shared.min_probability
@shared.precision
@click.option("--report", metavar="FILE", help="Also write an HTML page.")
@click.option("--against", metavar="OTHER", help="Compare with another collection, or an export.")
@click.option("-o", "--output", metavar="FILE", help="Also write each text's result as a table.")
@shared.as_json
@shared.labelled_source
def evaluate(
    sources: tuple[str, ...],
    path: str,
    names: tuple[str, ...],
    options: dict[str, Any],
    report: str | None,
    against: str | None,
    output: str | None,
    json_: bool,
    source: ReadOptions,
    **choices: Any,
) -> None:
    """Measure accuracy on a test set or, with none, by leave-one-out.

    Example: searchnb evaluate test.csv -m weighted -m search --report report.html
    """
    from searchnb.reports import tables
    from searchnb.reports.page import page
    from searchnb.workflows.evaluating import write_results
    from searchnb.workflows.indexing import reader_for

    if against and (names or options or not sources):
        raise InputError("--against compares two default methods on a test set; name a source")
    if output and len(names) > 1:
        raise InputError("--output holds the results of one method")
    classifier = shared.opened(path)
    reader = reader_for(classifier, sources, source, watch=watched)
    tests = list(reader) if sources else None
    report_readings(reader.readings, summaries=not json_)
    results = [
        classifier.evaluate(tests, method=name, **choices, **options)
        for name in progress(names or [None], "methods")
    ]
    first, comparison = results[0], None
    if against and tests:
        thresholds = {name: value for name, value in choices.items() if name != "folds"}
        comparison = classifier.compare(against, tests, **thresholds)
    if output:
        note(f"Wrote {counted(write_results(output, first, comparison), 'row')} to {output}.")
    if report:
        with replacing(report) as file:
            file.write(page(results).encode())
    for line in tables.notes(first):
        note(line)
    if json_:
        for result in results:
            print_json(result.as_dict() | ({"against": comparison.as_dict()} if comparison else {}))
        return
    if first.estimate:
        click.echo(f"Accuracy on the pool's unlabelled texts: {first.estimate}\n")
    click.echo(f"{counted(len(first.truth), 'text')}, {first.protocol}")
    shown = [tables.summary(results)]
    if len(results) == 1:
        matrix = tables.confusion if len(first.labels) <= _WIDEST_MATRIX else tables.confusions
        shown += [tables.per_class(first), matrix(first), tables.by_length(first)]
    for table in shown:
        click.echo()
        print_table(*table)
    if comparison:
        click.echo("\n" + plain(f"Against {against}: {tables.verdict(comparison)}"))
        if comparison.better or comparison.worse:
            click.echo()
            print_table(*tables.differences(comparison))


@click.command()
@shared.index
@shared.methods
@click.option("--metric", type=click.Choice(["accuracy", "macro-f1"]), default="accuracy")
@click.option("--dry-run", is_flag=True, help="Do not save the winner.")
@shared.as_json
def tune(
    path: str,
    names: tuple[str, ...],
    options: dict[str, Any],
    metric: str,
    dry_run: bool,
    json_: bool,
) -> None:
    """Search methods and their options by leave-one-out, and make the winner the default.

    An option that is given is held fixed.

    Example: searchnb tune --metric macro-f1
    """
    from searchnb.methods import from_spec

    classifier = shared.opened(path)
    tuning = classifier.tune(methods=names or None, metric=metric, save=not dry_run, **options)
    if json_:
        trials = [trial._asdict() for trial in tuning.trials]
        print_json(
            {"metric": metric, "documents": tuning.documents, "best": trials[0], "trials": trials}
        )
        return
    best: dict[str, list[str]] = {}
    for method, chosen, score in tuning.trials:
        variant = repr((method, {**chosen, "alpha": None}))
        best.setdefault(variant, [str(from_spec({"name": method, **chosen})), f"{score:.2%}"])
    print_table(["method", metric], best.values())
    outcome = "The best is" if dry_run else "The default method is now"
    work = f"{counted(len(tuning.trials), 'trial')} on {counted(tuning.documents, 'document')}"
    note(f"{work}. {outcome} {next(iter(best.values()))[0]}.")


@click.command()
@shared.index
@click.option("-n", "--limit", type=click.IntRange(1), help="Default: 20 on screen, all in a file.")
@click.option("-o", "--output", metavar="FILE", help="Write a table to edit, for `relabel --file`.")
@shared.as_json
def audit(path: str, limit: int | None, output: str | None, json_: bool) -> None:
    """Rank documents by how likely their label is wrong.

    Example: searchnb audit -o doubts.csv
    """
    from searchnb.files.writing import write_table

    suspects = shared.opened(path).audit(limit or (None if output or json_ else 20))
    if output:
        rows = [
            [
                s.id,
                *map(labels_text, (s.label, s.suggestion)),
                "",
                round(s.doubt, 4),
                clipped(s.text, 2000),
            ]
            for s in suspects
        ]
        write_table(output, ["id", "label", "suggestion", "new_label", "doubt", "text"], rows)
        note(
            f"Wrote {counted(len(rows), 'row')}. Fill in new_label where a label is wrong, "
            f"then run: searchnb relabel --file {plain(output)}"
        )
    if json_:
        for suspect in suspects:
            print_json(suspect.as_dict())
    elif not output:
        shown = (
            [s.id, *map(labels_text, (s.label, s.suggestion)), f"{s.doubt:.3f}", clipped(s.text)]
            for s in suspects
        )
        print_table(["id", "label", "suggestion", "doubt", "text"], shown, (0, 1, 2, 4))


@click.command()
@shared.index
@shared.method
@shared.timeout
def refit(path: str, method: str | None, options: dict[str, Any], timeout: float) -> None:
    """Fit the default method's weights again now, or make another method the default.

    Example: searchnb refit -m multinomial -O alpha=0.1
    """
    from searchnb.methods import from_spec

    classifier = shared.opened(path, timeout)
    classifier.set_method(method, **options)
    note(f"The default method is {from_spec(classifier.info()['method'])}.")
