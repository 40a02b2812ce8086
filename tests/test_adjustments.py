"""Adjustments: what a fit adds to common features' cells where some documents have no class."""

import random

import numpy as np
import pytest
from scipy.optimize import minimize

from searchnb import Classifier, CollectionError
from searchnb.collection.views import leave_out
from searchnb.counts.statistics import PRESENCE
from searchnb.documents import NO_CLASS
from searchnb.methods.weighted import method as weighted
from searchnb.methods.weighted import separating
from searchnb.methods.weighted.adjustments import FOLDS
from searchnb.methods.weighted.separating import Part, learn_adjustments
from searchnb.scoring.leaving_out import LeaveOneOut, count_evidence
from searchnb.scoring.scorer import Scorer
from searchnb.text.analyzer import Features
from searchnb.text.features import CLASS_BITS, CLASS_MASK, KINDS
from tests.helpers import corpus

_chance = random.Random(0)
WORDS = ["".join(_chance.choices("abcdefghijklmnopqrstuvwxyz", k=5)) for _ in range(3000)]
LABELS = ["b", "c", "d", "e", "f", "g"]
PHRASES = [" ".join(WORDS[6 * n : 6 * n + 1 + 5 * (n % 2)]) for n in range(60)]


def requests(count, seed):
    """Each class favours ten phrases. One of six words tells no more than one of a single word."""
    chance, rows = random.Random(seed), []
    for _ in range(count):
        c, stray = chance.randrange(len(LABELS)), chance.random() < 0.08
        own = WORDS[400:] if stray else PHRASES[10 * c : 10 * c + 10]
        parts = [*chance.sample(own, 2), *chance.sample(PHRASES, 2), *chance.sample(WORDS[400:], 4)]
        rows.append((() if stray else LABELS[c], " ".join(chance.sample(parts, 8))))
    return rows


TRAIN, TEST = requests(1500, 1), requests(3000, 2)
TEXTS = [text for _, text in TEST[:200]]


def stored(classifier):
    snapshot = classifier._collection.current()
    return snapshot, snapshot.manifest.fit.parameters


def with_and_without(parameters):
    """Untempered, so that the scores are plain sums."""
    parameters = parameters | {"bend": 0}
    return parameters, {name: value for name, value in parameters.items() if name != "adjustments"}


def added_by_adjustments(classifier, texts=TEXTS):
    """To each class's score for each text."""
    snapshot, parameters = stored(classifier)
    scorers = [Scorer(snapshot, weighted.Weighted(), p) for p in with_and_without(parameters)]
    both = [scorer.evidence(texts, snapshot.analyzer.codes(texts)) for scorer in scorers]
    return dict(zip(snapshot.labels, (both[0] - both[1]).T, strict=False))


def test_each_fold_minimises_the_squared_shortfalls_of_the_other_folds(monkeypatch):
    monkeypatch.setattr(separating, "_PASSES", 40)
    chance = np.random.default_rng(0)
    held = chance.random((120, 40)) < 0.15
    own = (held[:, :20].sum(axis=1) > held[:, 20:].sum(axis=1)).astype(int)
    folds, leads = chance.integers(FOLDS, size=120), chance.normal(0, 0.5, (120, 2))
    keys = held.nonzero()[1] << CLASS_BITS
    features = Features(np.append(0, held.sum(axis=1).cumsum()), keys, np.ones(len(keys), np.int32))
    candidates = np.stack([own, 1 - own], axis=1)
    adjustments, added = learn_adjustments(
        [Part(np.arange(120), features, folds)], candidates, leads
    )

    weights = np.zeros((2, FOLDS, 40))
    weights[adjustments.keys & CLASS_MASK, :, adjustments.keys >> CLASS_BITS] = adjustments.values
    amounts = held / np.sqrt(1 + held.sum(axis=1, keepdims=True))
    expected = np.einsum("tf,tcf->tc", amounts, weights[candidates, folds[:, None]])
    assert added == pytest.approx(expected, abs=1e-5)
    for c, fold in np.ndindex(2, FOLDS):
        seen = folds != fold
        x = amounts[seen] * (held[seen & (own == c)].any(axis=0) & (held.sum(axis=0) >= 3))
        signs, lead = np.where(own == c, 1, -1)[seen], leads[candidates == c][seen]

        def loss(w, x=x, signs=signs, lead=lead):
            return w @ w / 2 + ((1 - signs * (x @ w + lead)).clip(0) ** 2).sum()

        assert loss(weights[c, fold]) == pytest.approx(minimize(loss, np.zeros(40)).fun, rel=1e-4)


def test_adjustments_mend_mistakes_on_real_requests(make, monkeypatch):
    strays = [((), text) for _, text in corpus("clinc150", "out_of_scope")[:250]]
    rows = [*corpus("clinc150", "train"), *strays]
    train, test = ([r for i, r in enumerate(rows) if (i // 20 % 5 == 0) == n] for n in (0, 1))
    with_them = make(train).evaluate(test)
    monkeypatch.setattr(weighted, "FEWEST_STRAYS", len(train))
    assert 1 - with_them.accuracy < 0.97 * (1 - make(train).evaluate(test).accuracy)
    assert with_them.calibration_error < 0.04


def test_a_left_out_document_gets_adjustments_that_have_not_seen_it(make):
    """A stored fit serves for the thresholds of a precision, and for the embeddings' weights."""
    classifier = make(TRAIN)
    snapshot, parameters = stored(classifier)
    own, left_out = LeaveOneOut(snapshot), []

    def score(part, views):
        rows = [count_evidence(views, weighted.Weighted(), p) for p in with_and_without(parameters)]
        left_out.extend((rows[0] - rows[1])[np.arange(len(part)), own.rows.classes[part]])

    def mean_for_own_class(rows):
        added = added_by_adjustments(classifier, [text for _, text in rows])
        return np.mean([added[label or NO_CLASS][i] for i, (label, _) in enumerate(rows)])

    texts = [document.text for document in own.documents]
    leave_out(snapshot, texts, own.rows.text_hashes, PRESENCE, KINDS, score)
    new, seen = mean_for_own_class(TEST), mean_for_own_class(TRAIN)
    assert abs(np.mean(left_out) - new) < (seen - new) / 4


def test_a_reader_an_export_and_an_explanation_have_the_adjustments(make, tmp_path):
    classifier = make(TRAIN)
    expected = classifier.classify_many(TEXTS).probabilities
    classifier.export(tmp_path / "model.snb")
    for other in Classifier.open(classifier.path), Classifier.open(tmp_path / "model.snb"):
        assert other.classify_many(TEXTS).probabilities == pytest.approx(expected, abs=0.01)
    snapshot, parameters = stored(classifier)
    scorer = Scorer(snapshot, weighted.Weighted(), parameters | {"bend": 0})
    scores = scorer.evidence(TEXTS[:1], snapshot.analyzer.codes(TEXTS[:1]))[0]
    for label, score in classifier.explain(TEXTS[0]).scores.items():
        assert score == pytest.approx(scores[snapshot.labels.index(label)], abs=1e-3)


def test_adjustments_stay_with_their_classes_and_go_with_their_cells(make):
    classifier = Classifier.open(make([("a", "one of a kind"), *TRAIN]).path, defer=True)
    before = added_by_adjustments(classifier)
    assert all(before[label].any() for label in LABELS) and not before["a"].any()
    classifier.add("cc", PHRASES[0])
    classifier.remove_many([row for row in TRAIN if row[0] == "d"])
    classifier.remove_many([row for row in TRAIN if row[0] == "f"])
    classifier.add("f", "龘")
    after = added_by_adjustments(classifier)
    assert not after.pop("cc").any() and not after.pop("f").any()
    for label, added in after.items():
        assert added == pytest.approx(before[label], abs=1e-3)


def test_their_file_is_mended_when_damaged_and_goes_when_unused(make, tmp_path):
    classifier = make(TRAIN)
    expected = classifier.classify_many(TEXTS).labels
    classifier.close()
    (file,) = tmp_path.glob("*/settings/*.adjustments.data")
    file.write_bytes(file.read_bytes()[:-7])
    with pytest.raises(CollectionError, match="adjustments"):
        Classifier.open(classifier.path).classify(TEXTS[0])
    assert Classifier.check(classifier.path, repair=True)
    classifier = Classifier.open(classifier.path)
    assert classifier.classify_many(TEXTS).labels == expected
    classifier.remove_many([row for row in TRAIN if not row[0]])
    assert "adjustments" not in stored(classifier)[1]
    assert not list(tmp_path.glob("*/settings/*.adjustments.data"))


def test_texts_with_nothing_in_common_get_no_adjustments(make):
    rows = [(["x", "y", ()][n % 3], chr(0x4E00 + 7 * n)) for n in range(90)]
    classifier = make(rows)
    assert "adjustments" not in stored(classifier)[1]
