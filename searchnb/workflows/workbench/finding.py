"""Searching the pool and the documents, and labelling what was found."""

from searchnb.classifier import Classifier
from searchnb.collection.editing import Change, change_in
from searchnb.labelling.recording import Labelled
from searchnb.labelling.texts import Progress
from searchnb.workflows.queries import Reply


def search_pool(
    classifier: Classifier, query: str, state: str | None, offset: int, limit: int
) -> Reply:
    return classifier.pool.search(query, state=state, offset=offset, limit=limit).as_dict()


def search_documents(
    classifier: Classifier, query: str, label: str | None, offset: int, limit: int
) -> Reply:
    """A page of hits, and the ids of them all, so that a correction reaches just what was found.

    Without a query it lists the documents.
    """
    if query.strip() and len(classifier):
        size = classifier.pool.status().classes.get(label or "", len(classifier))
        labels = [label] if label else None
        hits = classifier.search(query, labels=labels, limit=size) if size else []
        found = [(hit.id, hit.label, hit.text, hit.highlights) for hit in hits]
    else:
        kept = (d for d in classifier.documents() if not label or label in d.labels)
        found = [(d.id or d.handle, d.label, d.text, []) for d in kept]
    names, page = ("id", "label", "text", "highlights"), found[offset : offset + limit]
    return {
        "ids": [] if offset else [row[0] for row in found],
        "hits": [dict(zip(names, row, strict=True)) for row in page],
    }


def _outcome(done: Labelled) -> Reply:
    return {"commit": done.commit if done.changed else None, "count": done.labelled}


def label_texts(classifier: Classifier, ids: list[str], labels: list[str], replace: bool) -> Reply:
    return _outcome(classifier.pool.label(ids, labels, replace=replace))


def label_found(
    classifier: Classifier,
    query: str,
    state: str | None,
    exclude: list[str],
    labels: list[str],
    progress: Progress,
) -> Reply:
    """Texts that have a label get the new one only if `state` lets the search find such texts."""
    replace = state in (None, "labelled")
    return _outcome(
        classifier.pool.label_found(
            query, labels, state=state, exclude=exclude, replace=replace, progress=progress
        )
    )


def relabel(
    classifier: Classifier,
    ids: list[str],
    labels: list[str],
    keep: bool = False,
    progress: Progress | None = None,
) -> Reply:
    """Give documents these labels, or with `keep` add them. Ids that are gone are passed by."""
    changes = [Change.of(None, None, id, labels, "add" if keep else "relabel") for id in ids]
    with classifier._collection.writing("relabel") as transaction:
        count = change_in(transaction, changes)
        if progress:
            progress(count, len(ids))
    return {"commit": transaction.commit if transaction.committed else None, "count": count}
