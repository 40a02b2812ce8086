"""The calls that measure a collection, and choose its default method."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from searchnb.classifier.answering import Answering
from searchnb.classifier.base import Path
from searchnb.classifier.writing import Rows, documents_of
from searchnb.errors import InputError
from searchnb.methods import choose
from searchnb.runtime.notebooks import Shown
from searchnb.scoring.cache import as_default, default_method

if TYPE_CHECKING:
    from searchnb.evaluation.audit import Suspect
    from searchnb.evaluation.comparing import Comparison
    from searchnb.evaluation.metrics import Evaluation
    from searchnb.evaluation.tuning import Tuning
    from searchnb.files.options import Columns
    from searchnb.scoring.precision import Precision


class Measuring(Answering):
    def evaluate(
        self,
        rows: Rows | None = None,
        *,
        method: str | None = None,
        folds: int | None = None,
        min_probability: float = 0,
        precision: Precision | None = None,
        label_column: Columns = None,
        text_column: Columns = None,
        id_column: str | int | None = None,
        label_separator: str | None = None,
        **options: Any,
    ) -> Evaluation:
        """Score a test set or, without one, each document as if it had been left out.

        Args:
            rows: The test set, as for `add_many`.
            method: Another method than the default. Further keywords are its options.
            folds: Cross-validate with this many, in place of leave-one-out.
            min_probability: As for `classify`.
            precision: As for `classify`.
            label_column: As for `add_many`.
            text_column: As for `add_many`.
            id_column: As for `add_many`.
            label_separator: As for `add_many`.

        >>> clf.evaluate([("体育", "主队晋级决赛"), ("体育", "银行降息")]).accuracy
        0.5
        """
        from searchnb.evaluation.protocols import evaluate

        read = partial(
            documents_of,
            multi_label=self._collection.current().configuration.multi_label,
            label_column=label_column,
            text_column=text_column,
            id_column=id_column,
            label_separator=label_separator,
        )
        tests = None if rows is None else read(rows)
        with self._collection.reading() as snapshot:
            chosen = choose(default_method(snapshot), method, options)
            return evaluate(self._full, snapshot, chosen, tests, folds, min_probability, precision)

    def compare(self, other: Answering | Path, rows: Rows, **choices: Any) -> Comparison:
        """Which test texts are answered better and worse than by another, and if that is chance.

        Args:
            other: A classifier, or the path of a collection or an export.
            rows: The test set, as for `add_many`.
            **choices: For both sides' `classify_many`, such as `min_probability`.

        >>> _ = clf.export("before.snb"), clf.add("天气", "台风明天登陆")
        >>> comparison = clf.compare("before.snb", [("天气", "台风登陆"), ("体育", "主队晋级")])
        >>> [difference.text for difference in comparison.better], comparison.significant
        (['台风登陆'], False)
        """
        from searchnb.evaluation.comparing import compare

        if not (tests := list(documents_of(rows))):
            raise InputError("the test set is empty")
        texts = [document.text for document in tests]
        sides = self, other if isinstance(other, Answering) else Answering(other)
        ours, theirs = (side.classify_many(texts, **choices) for side in sides)
        return compare(tests, ours.label_sets, theirs.label_sets)

    def tune(
        self,
        *,
        methods: Iterable[str] | None = None,
        metric: str = "accuracy",
        save: bool = True,
        **fixed: Any,
    ) -> Tuning:
        """Search methods and their options by leave-one-out.

        Args:
            methods: Those to try. By default all but `pso`.
            metric: `accuracy` or `macro-f1`.
            save: Whether the winner becomes the default method.
            **fixed: Options that are not searched.

        >>> clf.tune(methods=["complement"], save=False).best.method
        'complement'
        """
        from searchnb.evaluation.tuning import tune

        with self._collection.reading() as snapshot:
            tuning = tune(snapshot, methods, metric, fixed)
        if save:
            self.set_method(tuning.best.method, **tuning.best.options)
        return tuning

    def audit(self, limit: int | None = None) -> list[Suspect]:
        """Documents that other labels fit better, the most doubtful first.

        Args:
            limit: At most this many.

        >>> _ = clf.add_many([("体育", "央行下调银行存款利率"), ("财经", "央行下调利率")])
        >>> "央行下调银行存款利率" in [suspect.text for suspect in clf.audit(3)]
        True
        """
        from searchnb.evaluation.audit import audit

        with self._collection.reading() as snapshot:
            return Shown(
                audit(snapshot, default_method(snapshot), limit),
                ["id", "label", "suggestion", "doubt", "text"],
            )

    def refit(self) -> None:
        """Fit the default method's few weights again now. Writes also do so by themselves.

        >>> clf.refit()
        >>> clf.history()[0].action
        'refit'
        """
        self.set_method(None)

    def maintain(self) -> bool:
        """Do the refit and the large merges that `defer` put off, and get ready to answer fast.

        Call it from a thread of its own. Answers and writes go on meanwhile, and it is quick when
        nothing is due. Returns whether it made a commit, after which more may be due.

        >>> service = Classifier.open(clf.path, defer=True)
        >>> _ = service.add_many([("体育", "联赛今晚开幕"), ("财经", "股市午后反弹")])
        >>> service.maintain(), service.maintain()
        (True, False)
        """
        from searchnb.scoring.upkeep import maintain

        return maintain(self._full)

    def set_method(self, method: str | None, **options: Any) -> None:
        """Make a method the default, and store the statistics that it needs.

        Args:
            method: Its name, or None to keep it. Further keywords are its options.

        >>> clf.set_method("multinomial", alpha=0.1)
        >>> clf.info()["method"]["alpha"]
        0.1
        """
        with self._collection.writing("refit") as transaction:
            base = transaction.base
            chosen = as_default(choose(default_method(base), method, options))
            if chosen != base.configuration.method:
                transaction.action = "configure"
            transaction.configure(base.configuration._replace(method=chosen))
            transaction.refit()
        self._full.forget()
