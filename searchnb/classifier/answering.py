"""The calls that classify."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from searchnb.classifier.base import Base
from searchnb.errors import DamageError
from searchnb.scoring.predicting import predict, predict_many, text_list

if TYPE_CHECKING:
    from searchnb.prediction import Prediction, Predictions
    from searchnb.scoring.precision import Precision


class Answering(Base):
    def classify(
        self,
        text: str,
        *,
        method: str | None = None,
        labels: Iterable[str] | None = None,
        min_probability: float = 0,
        precision: Precision | None = None,
        **options: Any,
    ) -> Prediction:
        """The most likely class of one text or, in a multi-label collection, its labels.

        Args:
            text: The text.
            method: Another method than the default. Further keywords are its options.
            labels: Choose among these classes only.
            min_probability: Give no label below this. In a multi-label collection it takes the
                place of the fitted thresholds.
            precision: Answer only where such answers are right this often, going by leave-one-out.
                A mapping has one for each class, and `"*"` for each of the others. By default the
                collection's stored one holds; 0 sets that aside.

        >>> clf.classify("央行下调利率").label
        '财经'
        >>> clf.classify("。。。").label is None
        True
        """
        try:
            scorer = self._scorers.scorer(method, options)
            return predict(scorer, text, labels, min_probability, precision)
        except DamageError:
            return self._again(predict, method, options, text, labels, min_probability, precision)

    def classify_many(
        self,
        texts: Iterable[str],
        *,
        method: str | None = None,
        labels: Iterable[str] | None = None,
        min_probability: float = 0,
        precision: Precision | None = None,
        threads: int | None = None,
        **options: Any,
    ) -> Predictions:
        """As `classify`, for many texts, all on one commit.

        Args:
            texts: A list, a generator, an array or a column.
            method: As for `classify`.
            labels: As for `classify`.
            min_probability: As for `classify`.
            precision: As for `classify`.
            threads: How many to use. By default, one for each core, up to four.

        >>> clf.classify_many(["主队晋级", "银行降息"]).labels
        ['体育', '财经']
        """
        arguments = text_list(texts), labels, min_probability, threads, precision
        try:
            return predict_many(self._scorers.scorer(method, options), *arguments)
        except DamageError:
            return self._again(predict_many, method, options, *arguments)

    def _again[T](
        self, run: Callable[..., T], method: str | None, options: dict[str, Any], *arguments: Any
    ) -> T:
        """What looks like damage may be a writer that just swept the old commit's files away."""
        with self._collection.reading():
            return run(self._scorers.scorer(method, options), *arguments)
