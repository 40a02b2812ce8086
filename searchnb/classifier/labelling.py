"""The calls that help to label: the pool, suggestions, and confirming a label."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from searchnb.classifier.base import valid_source
from searchnb.classifier.writing import Writing
from searchnb.collection import editing
from searchnb.documents import each_valid, valid_name, valid_text
from searchnb.scoring.predicting import text_list

if TYPE_CHECKING:
    from searchnb.classifier.pool import Pool


class Labelling(Writing):
    @property
    def pool(self) -> Pool:
        """The collection's unlabelled texts, and the calls that label them.

        >>> _ = clf.pool.add(["银行再次降息", "男篮晋级八强"])
        >>> clf.pool.status().waiting
        2
        """
        from searchnb.classifier.pool import Pool

        return Pool(self._full)

    def suggest(self, texts: Iterable[str], count: int = 10) -> list[int]:
        """The positions of the texts that are most worth labelling, the best first.

        The texts are not stored, and there is no running estimate: `pool` has both. When they are
        added through this object, `evaluate` knows that they were chosen.

        Args:
            texts: Those to choose from. Blank, repeated and labelled ones are never chosen.
            count: At most this many.

        >>> clf.suggest(["女排连赢三局晋级决赛", "台风明天登陆", "台风明天登陆"], 5)
        [1]
        """
        from searchnb.collection.pool import PoolState
        from searchnb.labelling.asking import suggest
        from searchnb.labelling.texts import model_of, valid_count

        listed, count = list(each_valid(valid_text, text_list(texts))), valid_count("count", count)
        with self._collection.reading() as snapshot:
            chosen = suggest(PoolState.of(snapshot), model_of(self._full, snapshot), listed, count)
        self._suggested.update(listed[position].strip() for position in chosen)
        return chosen

    def confirm(self, ids: str | Iterable[str], *, source: str | None = None) -> int:
        """Say that documents' labels are right. Returns how many were not confirmed before.

        As with a relabelled one, `audit` no longer lists it, and its text always gets its label.

        Args:
            ids: An id or a handle, or a list of them. An unknown one is an error.
            source: A note for the history.

        >>> _ = clf.add_many([("体育", "央行下调银行存款利率"), ("财经", "央行下调利率")])
        >>> doubted = [suspect.id for suspect in clf.audit()]
        >>> clf.confirm(doubted) == len(doubted) > 0, clf.audit()
        (True, [])
        """
        listed = each_valid(lambda id: valid_name(id, "id"), [ids] if isinstance(ids, str) else ids)
        return editing.confirm(self._collection, list(listed), valid_source(source)).found
