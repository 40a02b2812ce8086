"""The calls that measure a collection, and choose its default method."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from searchnb.classifier.base import Base
from searchnb.classifier.writing import Rows, documents_of
from searchnb.methods import choose
from searchnb.scoring.cache import as_default, default_method

if TYPE_CHECKING:
    from searchnb.evaluation.audit import Suspect
    from searchnb.evaluation.metrics import Evaluation
    from searchnb.evaluation.tuning import Tuning
    from searchnb.scoring.precision import Precision


class Measuring(Base):
    def evaluate(
        self,
        rows: Rows | None = None,
        *,
        method: str | None = None,
        folds: int | None = None,
        min_probability: float = 0,
        precision: Precision | None = None,
        **options: Any,
    ) -> Evaluation:
        """Score a test set or, without one, each document as if it had been left out.

        Args:
            rows: The test set, as for `add_many`.
            method: Another method than the default. Further keywords are its options.
            folds: Cross-validate with this many, in place of leave-one-out.
            min_probability: As for `classify`.
            precision: As for `classify`.

        >>> clf.evaluate([("体育", "主队晋级决赛"), ("体育", "银行降息")]).accuracy
        0.5
        """
        from searchnb.evaluation.protocols import evaluate

        tests = None if rows is None else documents_of(rows)
        with self._collection.reading() as snapshot:
            chosen = choose(default_method(snapshot), method, options)
            return evaluate(self._full, snapshot, chosen, tests, folds, min_probability, precision)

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
            return audit(snapshot, default_method(snapshot), limit)

    def refit(self) -> None:
        """Fit the default method's few weights again now. Writes also do so by themselves.

        >>> clf.refit()
        >>> clf.history()[0].action
        'refit'
        """
        self.set_method(None)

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
