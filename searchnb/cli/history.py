"""Commands that show a collection's commits, and take one back."""

from typing import TYPE_CHECKING

import click

from searchnb.cli import options as shared
from searchnb.cli.output import clipped, counted, note, print_json, print_table
from searchnb.documents import labels_text

if TYPE_CHECKING:
    from searchnb.collection.history import Commit
    from searchnb.documents import Document


def _remark(commit: Commit) -> str:
    remarks = [", ".join(commit.settings), clipped(commit.source or "")]
    if commit.pooled:
        remarks.insert(0, f"({commit.pooled:+,} in the pool)")
    if commit.undoes:
        remarks.insert(0, f"of {commit.undoes}")
    if commit.undone_by:
        remarks.append(f"(undone by {commit.undone_by})")
    elif not (commit.undoable or commit.upkeep):
        remarks.append("(can no longer be undone)")
    return " ".join(filter(None, remarks))


def _versions(documents: list[Document | None]) -> str:
    return "; ".join(
        f"{labels_text(d.label)}: {clipped(d.text, 30)}" if d else "(erased)" for d in documents
    )


@click.command()
@click.argument("id", required=False)
@shared.index
@click.option(
    "-n", "--limit", type=click.IntRange(1), help="Only the newest so many. Default: all."
)
@shared.as_json
def log(id: str | None, path: str, limit: int | None, json_: bool) -> None:
    """List the commits, newest first; with a document's id, those that touched it.

    Example: searchnb log -n 5
    """
    commits = shared.opened(path).history(id, limit=limit)
    if json_:
        for commit in commits:
            print_json(commit.as_dict())
        return
    if not commits:
        note("No commit yet." if id is None else "The document is older than the history.")
        return

    def row(commit: Commit) -> list[str]:
        time = f"{commit.time.astimezone():%Y-%m-%d %H:%M:%S}"
        if id is None:
            changes = [f"{commit.added:,}", f"{commit.removed:,}"]
        else:
            changes = [_versions(commit.before), _versions(commit.after)]
        return [str(commit.number), time, commit.action, *changes, _remark(commit)]

    changes = ["added", "removed"] if id is None else ["before", "after"]
    left = (1, 2, 5) if id is None else range(1, 6)
    print_table(["commit", "time", "action", *changes, "source"], map(row, commits), left)


@click.command()
@click.argument("number", type=int, required=False)
@shared.index
@shared.timeout
@shared.as_json
def undo(number: int | None, path: str, timeout: float, json_: bool) -> None:
    """Take back the last commit, or any earlier one, as a new commit. Later work stays.

    Example: searchnb undo 12
    """
    undone = shared.opened(path, timeout).undo(number)
    if json_:
        print_json(undone.as_dict())
        return
    parts = [f"removed {undone.removed:,}", f"brought back {undone.added:,}"]
    if undone.pooled:
        parts.append(f"{undone.pooled:+,} in the pool")
    if undone.settings:
        parts.append(f"restored {', '.join(undone.settings)}")
    note(f"Undid commit {undone.undoes} as commit {undone.commit}: {', '.join(parts)}.")
    left = [counted(undone.left_alone, "document")] * bool(undone.left_alone)
    if left := left + undone.settings_left_alone:
        note(f"Left alone, because a later commit touched them: {', '.join(left)}.")
