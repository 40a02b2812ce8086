"""The history as a person's steps: no upkeep, and the text that a small step concerned."""

from itertools import islice

from searchnb.classifier import Classifier
from searchnb.collection.history import Commit, commits, removed_by
from searchnb.collection.snapshot import Snapshot
from searchnb.documents import Document
from searchnb.store.journal import LIVE
from searchnb.workflows.queries import Reply

_PAGE = 50


def _only_document(snapshot: Snapshot, commit: Commit) -> Document | None:
    """As the commit left it or, if it removed it, as it was."""
    if max(commit.added, commit.removed) != 1:
        return None
    events = [event for event in snapshot.journal.of_commit(commit.number) if event.state == LIVE]
    if not events:
        return next(iter(removed_by(snapshot, commit.number).values()), None)
    subject, content = events[0].subject, events[0].content
    versions = {
        document.content: document for document in snapshot.find([subject, content]).values()
    }
    for later in snapshot.journal.about([subject]):
        if content not in versions and later.content == content and later.state != LIVE:
            versions |= removed_by(snapshot, later.commit)
    return versions.get(content)


def steps(classifier: Classifier, before: int | None) -> Reply:
    """A page of commits, newest first, and whether there are `more`."""
    with classifier._collection.reading() as snapshot:
        own = (c for c in commits(snapshot) if not c.upkeep and (not before or c.number < before))
        page = [(commit, _only_document(snapshot, commit)) for commit in islice(own, _PAGE)]
        return {
            "commits": [{**c.as_dict(), "example": d and d._asdict()} for c, d in page],
            "more": next(own, None) is not None,
        }
