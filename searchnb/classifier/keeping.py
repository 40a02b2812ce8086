"""The calls that keep a collection: its history, settings, copies and checks."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from searchnb.classifier.base import (
    Base,
    Embeddings,
    Path,
    absolute,
    chosen_embeddings,
    require_meaning_is_read,
    valid_flag,
    valid_source,
)
from searchnb.documents import valid_name
from searchnb.errors import CollectionError, InputError
from searchnb.scoring.answering import require_classes
from searchnb.scoring.cache import ScorerCache
from searchnb.scoring.precision import OTHERS, Precision, valid_precision
from searchnb.text.analyzer import Settings

if TYPE_CHECKING:
    from searchnb.collection.checking import CheckReport
    from searchnb.collection.history import Commit
    from searchnb.collection.undoing import Undone


class Keeping(Base):
    @property
    def commit(self) -> int:
        """The number of the newest commit: 0 before the first. An export has the one it is of.

        >>> clf.commit
        1
        """
        return self._scorers.commit()

    def history(self, id: str | None = None, *, limit: int | None = None) -> list[Commit]:
        """The commits, newest first.

        Args:
            id: Only those that touched the document with this id or handle, even if it is gone.
                Each then has the document as it was `before` and `after`.
            limit: At most this many.

        >>> _ = clf.add("体育", "联赛今晚开幕", id="T-1", source="from the desk")
        >>> _ = clf.relabel(id="T-1", new="娱乐")
        >>> [(commit.number, commit.action, commit.source) for commit in clf.history("T-1")]
        [(3, 'relabel', None), (2, 'add', 'from the desk')]
        """
        from searchnb.collection.history import commits, story

        if limit is not None and (not isinstance(limit, int) or limit < 1):
            raise InputError(f"the limit must be at least 1, not {limit!r:.40}")
        with self._collection.reading() as snapshot:
            found = commits(snapshot) if id is None else story(snapshot, valid_name(id, "id"))
            return list(itertools.islice(found, limit))

    def undo(self, number: int | None = None, *, source: str | None = None) -> Undone:
        """Invert a commit, as a new commit. What later commits touched is left alone.

        Args:
            number: The commit. By default the last that changed anything, which may be an undo.
            source: A note for the history.

        >>> _ = clf.remove_class("体育")
        >>> clf.undo().added, clf.labels
        (2, ['体育', '财经'])
        """
        from searchnb.collection.undoing import undo

        return undo(self._collection, number, valid_source(source))

    def configure(
        self,
        *,
        user_words: Iterable[str] | None = None,
        stop_words: Iterable[str] | None = None,
        segmenter: str | None = None,
        multi_label: bool | None = None,
        embeddings: Embeddings | None = None,
        precision: Precision | None = None,
        source: str | None = None,
    ) -> bool:
        """Change the settings that are given, in one commit. Returns False if none changed.

        A change to the words or the segmenter indexes the stored texts again. Readers go on.

        Args:
            user_words: The whole new list of words that the segmenter keeps whole.
            stop_words: The whole new list of words that are ignored.
            segmenter: `rjieba`, `jieba` or `whitespace`.
            multi_label: Whether a document, and an answer, may have several labels.
            embeddings: The whole new list of models, as for `create`. `[]` takes them all away.
            precision: The default for `classify`, in any form that it takes. 0 removes it.
            source: A note for the history.

        >>> clf.configure(user_words=["存款利率"]), clf.doc_frequencies("存款利率")["财经"]
        (True, 1)
        """
        from searchnb.collection.configuring import configure

        collection, chosen = self._collection, None
        if embeddings is not None:  # before the lock is taken, since it may take minutes
            chosen = chosen_embeddings(embeddings)
        with collection.writing("configure", valid_source(source)) as transaction:
            new = transaction.base.configuration
            text = Settings.of(
                new.text.segmenter if segmenter is None else segmenter,
                new.text.user_words if user_words is None else user_words,
                new.text.stop_words if stop_words is None else stop_words,
            )
            new = new._replace(text=text)
            if multi_label is not None:
                new = new._replace(multi_label=valid_flag("multi_label", multi_label))
            if precision is not None:
                asked = valid_precision(precision)
                if isinstance(asked, dict):
                    require_classes(asked.keys() - {OTHERS}, transaction.base.labels)
                new = new._replace(precision=asked or None)
            if chosen is not None:
                new = new._replace(embeddings=chosen.settings(new.models()))
                require_meaning_is_read(new)
                for name, table in chosen.tables.items():
                    transaction.draft.files.attach(name, table.packed())
            configure(transaction, new)
        return transaction.committed

    def backup(self, path: Path) -> int:
        """Copy the collection whole, while others write to it. Returns the commit that it copied.

        Args:
            path: A new or empty folder. It is a collection afterwards, with the same history.

        >>> clf.backup("copy"), len(Classifier.open("copy"))
        (1, 4)
        """
        from searchnb.collection.creating import backup

        return backup(self._collection, absolute(path))

    def export(self, path: Path, *, max_size: int | None = None) -> int:
        """Write the default method's scores to one read-only file. Returns its size.

        Args:
            path: The file, which `open` takes. It holds no documents.
            max_size: In bytes. To fit, scores are rounded and then weak features dropped.

        >>> clf.export("news.snb", max_size=100_000) <= 100_000
        True
        >>> Classifier.open("news.snb").classify("央行下调利率").label
        '财经'
        """
        from searchnb.scoring.exporting import export

        with self._collection.reading():
            return export(self._full.scorer(None, {}), os.fspath(path), max_size)

    @staticmethod
    def check(
        path: Path, *, repair: bool = False, compact: bool = False, timeout: float = 60
    ) -> CheckReport:
        """Verify a collection. It takes a path, because a damaged one may not open.

        Args:
            path: Its folder.
            repair: Rebuild it from the stored texts if it is damaged.
            compact: Rewrite it if it is sound, so that removed texts leave the disk. Commits that
                removed them can then no longer be undone.
            timeout: How many seconds to wait for another writer.

        >>> report = Classifier.check(clf.path)
        >>> bool(report), report.documents, report.problems
        (True, 4, [])
        """
        from searchnb.collection.checking import check

        if os.path.isfile(absolute(path)):
            raise CollectionError(
                f"{path} is a file; an exported one is verified when it is opened"
            )
        return check(ScorerCache(absolute(path), timeout, False).collection, repair, compact)
