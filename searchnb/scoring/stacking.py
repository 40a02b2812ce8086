"""The one place where further evidence joins that of the counts.

Evidence has the form that `answering.py` describes. New texts and left-out documents pass through
the same stack, so that leave-one-out measures what `classify` does.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from searchnb.collection.corpus import Corpus
from searchnb.collection.views import LeftOut
from searchnb.methods.base import Method, Parameters
from searchnb.runtime.arrays import Array
from searchnb.text.analyzer import Analyzer

READS_MEANING = "weighted"  # the other methods are published formulas, and stay as they are


class Attachment(NamedTuple):
    """What an export carries beside the score sheet, under one name."""

    settings: dict[str, Any]  # plain JSON values
    arrays: dict[str, Array]  # of numbers


class FurtherEvidence(ABC):
    """Changes rows of evidence in place. It sets a row's last value to 0 if it knows the text."""

    # If set, texts come in batches of this many characters, and on one thread.
    batch: int | None = None
    word_weight: float  # what the scores of the counts are multiplied by

    @abstractmethod
    def stack(self, rows: Array, texts: Sequence[str], codes: Array) -> None:
        """For new texts, whose analyzer's `codes` are at hand. Several threads may call at once."""

    @abstractmethod
    def added(self, texts: Sequence[str], codes: Array) -> Array:
        """(texts, classes): what `stack` adds to the weighed scores before it calibrates them."""

    @abstractmethod
    def stack_left_out(self, rows: Array, texts: Sequence[str], views: LeftOut) -> None:
        """For training texts, each without the documents that its view leaves out."""

    @abstractmethod
    def attachments(self, room: int | None = None) -> dict[str, Attachment]:
        """What `exported_evidence` needs to make it again, in about `room` bytes if given."""


def fit_evidence(corpus: Corpus, method: Method) -> Parameters:
    """Everything that is fitted: the method's parameters, and those of the stack."""
    parameters = method.fit(corpus)
    if corpus.embedders and corpus.labels and method.name == READS_MEANING:
        from searchnb.scoring.meaning_fit import fit_meaning

        parameters |= fit_meaning(corpus, method, parameters)
    return parameters


def further_evidence(
    corpus: Corpus, method: Method, parameters: Parameters
) -> FurtherEvidence | None:
    """What a collection knows beyond its counts, with parameters from `fit_evidence`."""
    if "meaning" not in parameters:
        return None
    from searchnb.scoring.meaning import CorpusMeaning

    return CorpusMeaning(corpus, parameters)


def exported_evidence(
    attachments: Mapping[str, Attachment], labels: list[str], analyzer: Analyzer
) -> FurtherEvidence | None:
    """The same, from an export. A ValueError means that the attachments are not sound."""
    if "meaning" not in attachments:
        return None
    from searchnb.scoring.meaning import exported_meaning

    return exported_meaning(attachments, labels, analyzer)
