"""How each class does, what is taken for what, and how much can be left to the model."""

import warnings
from collections import defaultdict
from itertools import product

from searchnb.classifier import Classifier
from searchnb.errors import PrecisionWarning
from searchnb.evaluation.label_sets import MultiLabelEvaluation
from searchnb.evaluation.metrics import Evaluation
from searchnb.workflows.queries import Reply

_CONFUSIONS, _TEXTS = 30, 20  # that are shown, and of each
_SAMPLE = 2_000  # texts of the pool; a share of them is within two points of the whole's


def estimate(classifier: Classifier) -> Reply:
    return classifier.pool.estimate().as_dict()


def _confusions(result: Evaluation) -> list[Reply]:
    """Each pairs a true label that was missed, or None for no class, with a wrong one given."""
    texts: dict[tuple[str | None, str], list[str]] = defaultdict(list)
    for text, true, given in zip(result.texts, result.true_sets, result.answer_sets, strict=True):
        missed: list[str | None] = [c for c in true if c not in given] if true else [None]
        for pair in product(missed, (c for c in given if c not in true)):
            texts[pair].append(text)
    commonest = sorted(texts.items(), key=lambda item: -len(item[1]))[:_CONFUSIONS]
    return [
        {"label": label, "answer": answer, "count": len(own), "texts": own[:_TEXTS]}
        for (label, answer), own in commonest
    ]


def standing(classifier: Classifier) -> Reply:
    """By leave-one-out, which is too low if documents were `chosen`. The weakest class is first."""
    result = classifier.evaluate(precision=0)
    classes = sorted(result.per_class.items(), key=lambda item: item[1]["f1"])
    return {
        "score": result.micro_f1 if isinstance(result, MultiLabelEvaluation) else result.accuracy,
        "chosen": result.chosen > 0,
        "classes": [{"label": label, **scores} for label, scores in classes],
        "confusions": _confusions(result),
    }


def coverage(classifier: Classifier, precision: float) -> Reply:
    """The share answered at a precision: of the unlabelled texts, or else of the documents."""
    texts = [text.text for text in classifier.pool.next(_SAMPLE, at_random=True)]
    with warnings.catch_warnings(action="ignore", category=PrecisionWarning):
        if not texts:
            return {"share": classifier.evaluate(precision=precision).answered, "of_pool": False}
        answers = classifier.classify_many(texts, precision=precision).label_sets
    return {"share": sum(map(bool, answers)) / len(texts), "of_pool": True}
