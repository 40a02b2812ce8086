"""The `configure` command."""

from typing import Any

import click

from searchnb.cli import options as shared
from searchnb.cli.index import with_word_lists
from searchnb.cli.output import note, print_json
from searchnb.errors import InputError


@click.command()
@shared.index
@click.option("--user-words", metavar="FILE", help="The whole new list of words to keep whole.")
@click.option("--stop-words", metavar="FILE", help="The whole new list of words to ignore.")
@click.option("--segmenter", help="rjieba, jieba or whitespace.")
@click.option(
    "--multi-label/--single-label", default=None, help="Whether a text may have several labels."
)
@click.option(
    "--embeddings",
    metavar="MODEL",
    multiple=True,
    help="A file of word vectors, or a sentence encoder's name or folder; one or several.",
)
@click.option("--no-embeddings", is_flag=True, help="Go by words alone.")
@shared.precision
@shared.timeout
@shared.as_json
def configure(path: str, timeout: float, json_: bool, no_embeddings: bool, **settings: Any) -> None:
    """Change a collection's settings in one commit. Readers go on meanwhile.

    Example: searchnb configure --user-words words.txt
    """
    if no_embeddings:
        if settings["embeddings"]:
            raise InputError("--embeddings and --no-embeddings do not go together")
        settings["embeddings"] = []
    if not (given := with_word_lists(settings)):
        raise InputError("name a setting to change; `searchnb info` shows the present ones")
    classifier = shared.opened(path, timeout)
    changed = classifier.configure(**given)
    if changed and given.get("precision") and classifier.labels:
        classifier.classify_many([])  # which warns if the precision cannot be had
    if json_:
        print_json({"changed": changed, "commit": classifier.commit})
    else:
        note(f"Changed in commit {classifier.commit}." if changed else "Nothing changed.")
