"""The library's front: one object for each collection or exported file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from searchnb.collection import editing
from searchnb.collection.collection import Collection, create
from searchnb.collection.snapshot import IndexCounts
from searchnb.documents import Document, each_valid, valid_document, valid_text
from searchnb.errors import CollectionError, DamageError, InputError
from searchnb.methods import choose, from_spec
from searchnb.scoring.cache import ScorerCache, default_method
from searchnb.scoring.exported import Exported
from searchnb.scoring.exporting import export
from searchnb.scoring.predicting import predict, predict_many, text_list
from searchnb.text.analyzer import Settings

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from searchnb.browsing.explaining import Explanation
    from searchnb.collection.checking import CheckReport
    from searchnb.collection.transaction import Summary
    from searchnb.evaluation.audit import Suspect
    from searchnb.evaluation.metrics import Evaluation
    from searchnb.evaluation.tuning import Tuning
    from searchnb.prediction import Prediction, Predictions
    from searchnb.store.whoosh.querying import Hit

T = TypeVar("T")
Path = str | os.PathLike[str]
Rows = Iterable[Sequence[Any]]  # (label, text) or (label, text, id)


class Classifier:
    """Get one from `create` or `open`. Threads may share it, and it can be sent to a process.

    Wherever a `method` can be named, further keywords are that method's options.
    """

    def __init__(self, path: Path, timeout: float = 60, defer: bool = False) -> None:
        self.path = os.path.abspath(path)
        self._arguments = self.path, timeout, defer
        self._scorers = (
            Exported(self.path) if os.path.isfile(path) else ScorerCache(*self._arguments)
        )
        if isinstance(self._scorers, ScorerCache):
            self._scorers.collection.current()

    @classmethod
    def create(
        cls,
        path: Path,
        *,
        method: str = "weighted",
        segmenter: str = "rjieba",
        user_words: Iterable[str] = (),
        stop_words: Iterable[str] = (),
        **options: Any,
    ) -> Classifier:
        """Make an empty collection. A folder that holds anything is refused."""
        chosen = from_spec({**options, "name": method})
        settings = Settings.of(segmenter, user_words, stop_words)
        create(os.path.abspath(path), settings, chosen.spec(), chosen.statistic)
        return cls(path)

    @classmethod
    def open(cls, path: Path, *, timeout: float = 60, defer: bool = False) -> Classifier:
        """Open a collection or an exported file.

        A write waits `timeout` seconds for other writers. With `defer`, writes put off refits
        and large merges.
        """
        return cls(path, timeout, defer)

    def close(self) -> None:
        """Free memory and files. Every write is on disk already."""
        if isinstance(self._scorers, ScorerCache):
            self._scorers.forget()
            self._scorers.collection.close()

    def __enter__(self) -> Classifier:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def __repr__(self) -> str:
        return f"Classifier.open({self.path!r})"

    @property
    def _full(self) -> ScorerCache:
        if not isinstance(self._scorers, ScorerCache):
            raise CollectionError(f"{self.path} is an exported file, which can only classify")
        return self._scorers

    @property
    def _collection(self) -> Collection:
        return self._full.collection

    # Classifying

    def classify(
        self,
        text: str,
        *,
        method: str | None = None,
        labels: Iterable[str] | None = None,
        min_probability: float = 0,
        **options: Any,
    ) -> Prediction:
        """The most likely class, among `labels` if they are given."""
        try:
            return predict(self._scorers.scorer(method, options), text, labels, min_probability)
        except DamageError:
            return self._again(predict, method, options, text, labels, min_probability)

    def classify_many(
        self,
        texts: Iterable[str],
        *,
        method: str | None = None,
        labels: Iterable[str] | None = None,
        min_probability: float = 0,
        threads: int | None = None,
        **options: Any,
    ) -> Predictions:
        """As `classify`, for a list, generator, array or column, all on one commit."""
        arguments = text_list(texts), labels, min_probability, threads
        try:
            return predict_many(self._scorers.scorer(method, options), *arguments)
        except DamageError:
            return self._again(predict_many, method, options, *arguments)

    def _again(
        self, run: Callable[..., T], method: str | None, options: dict[str, Any], *arguments: Any
    ) -> T:
        """What looks like damage may be a writer that just swept the old commit's files away."""
        with self._collection.reading():
            return run(self._scorers.scorer(method, options), *arguments)

    # Writing

    def add(self, label: str, text: str, *, id: str | None = None) -> bool:
        """Add a document, or replace the one with this id. False if it was there already."""
        document = valid_document((label, text, id))
        if not document.text.strip():
            raise InputError("the text is empty")
        return not self.add_many([document]).repeated

    def add_many(
        self, rows: Rows, *, skip_removed: bool = False, executor: Executor | None = None
    ) -> Summary:
        """Add (label, text) or (label, text, id) rows, all or none.

        `skip_removed` leaves out documents that were removed or relabelled earlier.
        """
        with self._collection.writing(executor) as transaction:
            transaction.add(each_valid(valid_document, _rows(rows)), skip_removed=skip_removed)
        return transaction.summary

    def remove(
        self, label: str | None = None, text: str | None = None, *, id: str | None = None
    ) -> int:
        """Remove by label and text, or by id. Returns how many documents were found."""
        return editing.change(self._collection, [editing.Change.of(label, text, id, None)])

    def relabel(
        self, text: str | None = None, *, old: str | None = None, new: str, id: str | None = None
    ) -> int:
        """Move a document, named by text and `old` or by id. Returns how many were found."""
        return editing.change(
            self._collection, [editing.Change.of(old, text, id, new, moving=True)]
        )

    def correct(self, changes: Mapping[str, str | None] | Iterable[editing.Change]) -> int:
        """Apply {id: new label, or None to remove} in one commit. An unknown id is an error."""
        if isinstance(changes, Mapping):
            changes = [editing.Change.of(None, None, id, new) for id, new in changes.items()]
        return editing.change(self._collection, list(changes), strict=True)

    def remove_class(self, label: str) -> int:
        return editing.move_class(self._collection, label, None)

    def rename_class(self, old: str, new: str) -> int:
        """If `new` exists, the two classes become one."""
        return editing.move_class(self._collection, old, valid_document((new, "")).label)

    def merge(self, *others: Classifier | Path, executor: Executor | None = None) -> Summary:
        """Add every document of other collections that have the same analyzer settings."""
        opened = [o if isinstance(o, Classifier) else Classifier.open(o) for o in others]
        return editing.merge(self._collection, [other._collection for other in opened], executor)

    def refit(self) -> None:
        """Fit the method's few weights again now."""
        self.set_method(None)

    def set_method(self, method: str | None, **options: Any) -> None:
        """Make a method the default, and store the statistics that it needs."""
        with self._collection.writing() as transaction:
            chosen = choose(default_method(transaction.base), method, options)
            transaction.set_method(chosen.spec(), chosen.statistic)
        self._full.forget()

    # Looking inside

    def info(self) -> dict[str, Any]:
        """The size of each class, the default method and the analyzer's settings."""
        return self._scorers.info()

    @property
    def labels(self) -> list[str]:
        return list(self.info()["classes"])

    def __len__(self) -> int:
        return int(self.info()["documents"])

    def __bool__(self) -> bool:
        return True

    def documents(self) -> Iterator[Document]:
        """Every document of one commit."""
        with self._collection.reading() as snapshot:
            yield from snapshot.documents()

    def doc_frequencies(self, word: str) -> dict[str, int]:
        """N(w|c) for each class, asked of the Whoosh indexes."""
        with self._collection.reading() as snapshot:
            word = snapshot.analyzer.normalise(valid_text(word)).strip()
            counts = IndexCounts(snapshot).frequencies([word])[0]
            return dict(zip(snapshot.labels, counts.tolist(), strict=True))

    def search(
        self, query: str, *, labels: Iterable[str] | None = None, limit: int = 10
    ) -> list[Hit]:
        """The best matches for a query in Whoosh's syntax."""
        from searchnb.browsing.searching import search

        with self._collection.reading() as snapshot:
            return search(snapshot, valid_text(query), labels, limit)

    def explain(
        self, text: str, *, method: str | None = None, similar: int = 3, **options: Any
    ) -> Explanation:
        """Each word's push towards the winner and the runner-up, and similar documents."""
        from searchnb.browsing.explaining import explain

        with self._collection.reading():
            return explain(self._full.scorer(method, options), valid_text(text), similar)

    def telling_words(self, count: int = 10) -> dict[str, list[str]]:
        """For each class, the words that most set it apart."""
        from searchnb.browsing.telling import telling_words

        with self._collection.reading() as snapshot:
            return telling_words(snapshot, count)

    def evaluate(
        self,
        rows: Rows | None = None,
        *,
        method: str | None = None,
        folds: int | None = None,
        min_probability: float = 0,
        **options: Any,
    ) -> Evaluation:
        """Score on test rows; without them, by leave-one-out or by `folds`."""
        from searchnb.evaluation.protocols import evaluate

        tests = None if rows is None else each_valid(valid_document, _rows(rows))
        with self._collection.reading() as snapshot:
            chosen = choose(default_method(snapshot), method, options)
            return evaluate(self._full, snapshot, chosen, tests, folds, min_probability)

    def tune(
        self,
        *,
        methods: Iterable[str] | None = None,
        metric: str = "accuracy",
        save: bool = True,
        **fixed: Any,
    ) -> Tuning:
        """Search methods and options by leave-one-out, and make the winner the default.

        Options that are given are not searched.
        """
        from searchnb.evaluation.tuning import tune

        with self._collection.reading() as snapshot:
            tuning = tune(snapshot, methods, metric, fixed)
        if save:
            self.set_method(tuning.best.method, **tuning.best.options)
        return tuning

    def audit(self, limit: int | None = None) -> list[Suspect]:
        """Documents that another class fits better, the most doubtful first."""
        from searchnb.evaluation.audit import audit

        with self._collection.reading() as snapshot:
            return audit(snapshot, default_method(snapshot), limit)

    def export(self, path: Path, *, max_size: int | None = None) -> int:
        """Write the default method's scores to one read-only file, and return its size."""
        with self._collection.reading():
            return export(self._full.scorer(None, {}), self.info(), os.fspath(path), max_size)

    @staticmethod
    def check(
        path: Path, *, repair: bool = False, compact: bool = False, timeout: float = 60
    ) -> CheckReport:
        """Verify a collection, even one that does not open; then repair or compact it if asked."""
        from searchnb.collection.checking import check

        if os.path.isfile(path):
            raise CollectionError(
                f"{path} is a file; an exported one is verified when it is opened"
            )
        return check(ScorerCache(os.path.abspath(path), timeout, False).collection, repair, compact)


def _rows(rows: Any) -> Any:
    """The rows of a pandas or polars table, whose own iteration goes by column."""
    if hasattr(rows, "itertuples"):
        return rows.itertuples(index=False)
    return rows.iter_rows() if hasattr(rows, "iter_rows") else rows
