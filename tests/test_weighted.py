"""The default method: its formulas, its fit, and the cases that a fit easily gets wrong."""

import random
import re

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from searchnb.collection.views import leave_out
from searchnb.counts.statistics import PRESENCE
from searchnb.methods.weighted import newton
from searchnb.methods.weighted.method import Weighted
from searchnb.methods.weighted.newton import Choices, Model, minimise
from searchnb.methods.weighted.sampling import draw
from searchnb.scoring.leaving_out import count_evidence
from searchnb.scoring.predicting import predict_many
from searchnb.scoring.scorer import Scorer
from searchnb.text.features import KINDS
from tests.helpers import NEWS, QUERIES, corpus, made_up
from tests.plain_weighted import PlainWeighted

HAN = [(label, re.sub("[^一-鿿]+", " ", text).strip()) for label, text in NEWS]
ROWS = [*HAN[::2], *made_up(130), ("c0", "w1 " * 20 + "央行 w2"), ("c1", "word " * 45 + "a b c d")]
TEXTS = [*QUERIES, *(text for _, text in made_up(8, seed=1)), "w1 " * 30 + "龘 利率 unheard"]


def fitted(classifier):
    return classifier._collection.current().manifest.fit.parameters


def first_of_each(rows, count, seed=0):
    by_label = {}
    for row in random.Random(seed).sample(rows, len(rows)):
        by_label.setdefault(row[0], []).append(row)
    return [row for own in by_label.values() for row in own[:count]]


def test_answers_and_explanations_follow_the_formulas(make):
    early, late = [("rare", "w140 龘")], [("rare", "w141 w7"), ("new", "w1 利率 上调")]
    classifier = make(ROWS + early)
    classifier.add_many(late)
    parameters, plain = fitted(classifier), PlainWeighted(ROWS + early + late)
    assert parameters["unfitted"] == {"rare": 1}  # so both kinds of head start are in play
    for text, prediction in zip(TEXTS, classifier.classify_many(TEXTS), strict=True):
        expected = plain.probabilities(text, parameters)
        assert prediction.probabilities == pytest.approx(expected, rel=1e-4)
        why, scores = classifier.explain(text), plain.scores(text, parameters)
        assert why.scores == pytest.approx({k: scores[k] for k in why.scores}, abs=1e-4)


def test_every_weight_and_the_tempering_count_as_documented(make):
    """With weights at random, and without each text, so that no term hides behind a small one."""
    snapshot, chance = make(ROWS)._collection.current(), np.random.default_rng(0)
    parameters = {
        "weights": chance.normal(size=240).tolist(),
        "biases": dict(zip(snapshot.labels, chance.normal(size=8), strict=True)),
        "slopes": dict(zip(snapshot.labels, chance.normal(size=8), strict=True)),
        "bend": 0.7,
    }
    rows = snapshot.roster.take(slice(0, None, 16))
    texts, results = [document.text for document in snapshot.fetch(rows)], {}

    def use(part, views):
        scores = count_evidence(views, Weighted(), parameters)[:, :-1]
        for i, own, copies in zip(part, scores, views.copies.sum(axis=1), strict=True):
            results[i] = own, copies

    leave_out(snapshot, texts, rows.text_hashes, PRESENCE, KINDS, use)
    alone = [(texts[i], scores) for i, (scores, copies) in results.items() if copies == 1]
    assert len(alone) > 5
    for text, scores in alone:
        plain = PlainWeighted([row for row in ROWS if row[1] != text])
        expected = plain.probabilities(text, parameters)
        assert scores - logsumexp(scores) == pytest.approx(
            np.log([expected[label] for label in snapshot.labels]), abs=1e-3
        )


def test_the_fit_sees_each_document_as_if_it_were_new(make):
    rows = HAN[::2] + made_up(20, classes=2)
    snapshot = make(rows)._collection.current()
    drawn, choices, _ = draw(snapshot, snapshot, np.ones(len(snapshot.labels), bool), 15, False)
    for i, document in enumerate(snapshot.fetch(drawn)):
        plain = PlainWeighted([row for row in rows if row[1] != document.text])
        labels = [snapshot.labels[c] for c in choices.classes[i]]
        sums, amounts = zip(*(plain.evidence(document.text, c) for c in labels), strict=True)
        assert labels[0] == document.label
        assert choices.evidence[i] == pytest.approx(np.array(sums) - sums[0], abs=1e-4)
        assert choices.amounts[i] == pytest.approx(amounts[0])
    assert i == 14


def random_choices(texts, weights=6, width=4):
    chance = np.random.default_rng(0)
    evidence = chance.normal(size=(texts, width, weights)).astype(np.float32)
    evidence[:, 0, :2] += 1
    classes = chance.permuted(np.tile(np.arange(width), (texts, 1)), axis=1)
    amounts, counts = chance.uniform(1, 9, texts), np.array([1, 1, 1, 3.0])
    start = Model(np.full(weights, 0.2), np.zeros(width), np.zeros(width))
    return Choices(evidence - evidence[:, :1], amounts, classes, counts), start


def test_the_fit_finds_the_least_loss():
    choices, start = random_choices(300)
    sharpness = ((np.median(choices.amounts) + 3) / (choices.amounts + 3)) ** 0.8

    def loss(numbers):
        weights, biases, slopes = np.split(numbers, [6, 10])
        scores = choices.evidence @ weights + biases[choices.classes]
        scores = (scores + choices.amounts[:, None] * slopes[choices.classes]) * sharpness[:, None]
        ridges = 3 * ((weights - 0.2) ** 2).sum() + 5 * biases @ biases
        ridges += 2 * (choices.amounts.mean() ** 2 + 1) * slopes @ slopes
        return (logsumexp(scores, axis=1, b=choices.counts) - scores[:, 0]).sum() + ridges / 2

    least = minimize(loss, np.concatenate(start))
    found = np.concatenate(minimise(choices, start, 3)[0])
    assert loss(found) == pytest.approx(least.fun, rel=1e-3)
    assert found == pytest.approx(least.x, abs=0.03)


def test_scores_for_calibration_are_those_of_a_fit_without_the_text(monkeypatch):
    monkeypatch.setattr(newton, "_SETTLED", 1e-7)
    choices, start = random_choices(60, weights=20)
    model, corrected = minimise(choices, start, 3)

    def scores(model):
        return choices.weighed(model.weights) + choices.class_parts(model)

    refitted = np.empty_like(corrected)
    for i in range(60):
        others = Choices(*(np.delete(part, i, axis=0) for part in choices[:3]), choices.counts)
        refitted[i] = scores(minimise(others, start, 3)[0])[i]
    assert abs(corrected - refitted).mean() < 0.4 * abs(scores(model) - refitted).mean()


@pytest.mark.parametrize(("classes", "vocabulary", "words"), [(4, 30, 5), (2, 100, 30)])
def test_the_fit_does_not_learn_which_class_is_a_document_short(make, classes, vocabulary, words):
    """With equal classes, few words and labels at random, that is all there is to learn."""
    chance = random.Random(0)

    def rows():
        texts = (chance.choices(range(vocabulary), k=words) for _ in range(200))
        return [(f"c{i % classes}", " ".join(f"w{n}" for n in t)) for i, t in enumerate(texts)]

    classifiers = [make(rows()) for _ in range(3)]
    assert np.mean([c.evaluate().accuracy for c in classifiers]) < 1 / classes + 0.08
    assert np.mean([c.evaluate(rows()).confidence.mean() for c in classifiers]) < 1 / classes + 0.1


@pytest.mark.parametrize("size", [2, 3])
def test_tiny_classes_are_about_as_sure_as_they_are_right(make, size):
    chance = random.Random(0)

    def text(c):
        words = [9 * c + chance.randrange(9) for _ in range(3)] + chance.sample(range(540), 4)
        return " ".join(f"{random.Random(word).getrandbits(24):x}" for word in words)

    classifier = make((f"c{c}", text(c)) for c in range(60) for _ in range(size))
    result = classifier.evaluate([(f"c{c}", text(c)) for c in range(60) for _ in range(10)])
    assert 0.3 < result.accuracy < 0.9
    assert result.confidence.mean() == pytest.approx(result.accuracy, abs=0.15)


def test_two_real_documents_a_class_are_about_as_sure_as_they_are_right(make):
    rows = corpus("clinc150", "train")
    result = make(first_of_each(rows, 2)).evaluate(first_of_each(rows, 5, seed=1))
    assert result.confidence.mean() == pytest.approx(result.accuracy, abs=0.15)


@pytest.mark.parametrize("others", ["waimai_10k", "thucnews"])
def test_a_new_class_does_as_well_before_a_refit_as_after(make, others):
    """Among two classes it sets off refits, and among ten it has a head start."""
    books = [row for row in corpus("shopping_10cats", "train") if row[0] == "书籍"]
    rows = random.Random(0).sample(corpus(others, "train"), 4000)
    classifier = make(rows[1000:])
    for row in books[:20]:
        classifier.add(*row)
    assert ("书籍" in fitted(classifier)["biases"]) == (others == "waimai_10k")
    before = [classifier.evaluate(tests).accuracy for tests in (books[-300:], rows[:1000])]
    classifier.refit()
    after = [classifier.evaluate(tests).accuracy for tests in (books[-300:], rows[:1000])]
    assert before[0] > after[0] - 0.1 > 0.3
    assert before[1] > after[1] - 0.02


def test_among_few_classes_a_new_one_is_fitted_whenever_it_has_doubled(make):
    classifier, sizes = make(made_up(1000, classes=5)), []
    for n in range(12):
        classifier.add("new", f"n{n} w1 novel")
        sizes.append(classifier._collection.current().manifest.fit.sizes.get("new", 0))
    assert sizes == [0, 0, 3, 3, 3, 6, 6, 6, 6, 6, 6, 12]


def test_short_texts_against_long_documents_beat_multinomial(make):
    """Each class has its own words, and its own length of document."""
    chance = random.Random(0)

    def text(c, length):
        ranks = (int(400 ** chance.random()) for _ in range(length))
        return "".join(
            chr(0x4E00 + r + 400 * (c + 1) * (chance.random() < 0.2)) + " " for r in ranks
        )

    rows = [(f"c{c}", text(c, 100 + 150 * c)) for c in range(4) for _ in range(60)]
    classifier = make(rows, segmenter="whitespace")
    tests = [(f"c{c}", text(c, 8)) for c in range(4) for _ in range(250)]
    ours, plain = (classifier.evaluate(tests, method=m) for m in ("weighted", "multinomial"))
    assert ours.accuracy > plain.accuracy


def test_a_fit_without_slopes_still_answers(make):
    """As format 1 stored it."""
    classifier = make(ROWS)
    old = {key: fitted(classifier)[key] for key in ("newcomer", "bend", "weights", "biases")}
    classifier.add("new", "w1 利率 上调")
    plain = PlainWeighted([*ROWS, ("new", "w1 利率 上调")])
    scorer = Scorer(classifier._collection.current(), Weighted(), old)
    flat = old | {"slopes": dict.fromkeys(old["biases"], 0), "newcomer_slope": 0, "unfitted": {}}
    for text in TEXTS:
        prediction = predict_many(scorer, [text])[0]
        assert prediction.probabilities == pytest.approx(plain.probabilities(text, flat), rel=1e-4)
