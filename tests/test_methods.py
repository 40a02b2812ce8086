import itertools
import math
from collections import Counter

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2
from sklearn.naive_bayes import ComplementNB, MultinomialNB

from searchnb import Classifier, CollectionError, InputError
from searchnb.methods import METHODS
from searchnb.methods.pso.selection import rank_words
from searchnb.text.analyzer import Analyzer, Settings, word_keys
from tests.helpers import NEWS, QUERIES, counts, made_up, tree

ROWS = made_up(150)
TESTS = [text for _, text in made_up(30, seed=1)]
every_method = pytest.mark.parametrize("method", METHODS)


@every_method
def test_single_and_batch_agree_and_reading_writes_nothing(news, method):
    before = tree(news.path)
    singles = [news.classify(text, method=method) for text in QUERIES]
    batch = news.classify_many(QUERIES * 600, method=method, threads=2)  # takes the whole sheet
    assert batch.labels[:4] == ["财经", "体育", "科技", "娱乐"]
    for single, prediction in zip(singles, batch[-5:], strict=True):
        assert single.probabilities == pytest.approx(prediction.probabilities, abs=1e-6)
    assert batch.probabilities.sum(axis=1) == pytest.approx(1)
    assert news.classify("。龘", method=method).label is None
    assert tree(news.path) == before


@every_method
def test_no_class_one_class_and_a_class_that_goes(make, method):
    classifier = make(method=method)
    with pytest.raises(CollectionError, match="no documents"):
        classifier.classify("好")
    classifier.add_many([("赞", "很 好"), ("赞", "真 棒"), ("赞", "不错")])
    assert classifier.classify("很 好").probabilities == {"赞": 1}
    assert classifier.classify("很 好").label == "赞"
    classifier.add("差", "退款 退款")
    assert classifier.classify_many(["退款", "很 好"]).labels == ["差", "赞"]
    # No two documents share a word, so each is unknown without itself.
    assert classifier.evaluate().confusion.tolist() == [[0, 0, 1], [0, 0, 3]]
    classifier.remove("差", "退款 退款")
    assert classifier.labels == ["赞"]
    assert classifier.classify("退款").label is None


@every_method
def test_one_document_a_class_is_enough(make, method):
    classifier = make([("赞", "好"), ("差", "退款"), ("问", "多少")], method=method)
    assert classifier.classify_many(["好", "退款"]).labels == ["赞", "差"]
    known, empty = classifier.classify_many(["好", ""])
    assert known.probability > known.probabilities["差"] > 0
    assert sum(known.probabilities.values()) == pytest.approx(1)
    assert empty.label is None


@every_method
@pytest.mark.parametrize("stored", [True, False])
def test_appends_and_removals_are_followed_exactly(make, method, stored):
    grown = make(ROWS[:100], method=method if stored else "search")
    grown.classify(TESTS[0], method=method)
    grown.add_many(ROWS[100:])
    for row in ROWS[:10]:
        grown.remove(*row)
    if METHODS[method].fitted:
        grown.refit()
    expected = make(ROWS[10:], method=method).classify_many(TESTS).probabilities
    assert grown.classify_many(TESTS, method=method).probabilities == pytest.approx(
        expected, abs=1e-5
    )


@every_method
def test_an_explanation_adds_up_to_the_scores(news, method):
    why = news.explain(QUERIES[-1] + "，银行 iPhone", method=method)
    prediction = news.classify(QUERIES[-1] + "，银行 iPhone", method=method)
    assert [why.label, why.runner_up] == [label for label, _ in prediction.top(2)]
    assert why.priors[why.runner_up] + sum(p.runner_up for p in why.parts) == pytest.approx(
        why.scores[why.runner_up]
    )
    assert why.priors[why.label] + sum(p.winner for p in why.parts) == pytest.approx(
        why.scores[why.label]
    )
    gap = why.scores[why.label] - why.scores[why.runner_up]
    odds = math.log(prediction.probability / prediction.probabilities[why.runner_up])
    fit = news._collection.current().manifest.fit
    tempering = fit.parameters["bend"] if method == "weighted" else 0
    # Scores are divided by d = sqrt(1 + b * mean gap), so the probabilities show mean gap / d.
    shown = np.log(prediction.probability / np.array([*prediction.probabilities.values()])).mean()
    divisor = (tempering * shown + math.hypot(tempering * shown, 2)) / 2
    assert gap == pytest.approx(odds * divisor, abs=1e-4)


@every_method
def test_an_export_answers_as_the_collection_does(make, tmp_path, method):
    classifier = make(NEWS, method=method, user_words=["下调利率"], stop_words=["的"])
    classifier.export(tmp_path / "news.snb")
    exported = Classifier.open(tmp_path / "news.snb")
    for texts in (QUERIES, QUERIES * 600):
        expected = classifier.classify_many(texts).probabilities
        assert exported.classify_many(texts).probabilities == pytest.approx(expected, abs=1e-6)
    assert exported.classify("龘").label is None
    assert (exported.labels, len(exported)) == (classifier.labels, 64)


@every_method
def test_an_option_that_would_be_ignored_is_refused(news, method):
    with pytest.raises(InputError, match="no option"):
        news.classify("好", method=method, **{"alpha" if method == "search" else "literal": True})


def test_extra_statistics_are_stored_only_for_the_default(news):
    def stored():
        return any(path.suffix == ".frequency" for path in tree(news.path))

    before = counts(news), news.classify(QUERIES[0], method="complement", alpha=0.3)
    assert not stored()
    news.set_method("complement", alpha=0.3)
    assert stored()
    assert (counts(news), Classifier.open(news.path).classify(QUERIES[0])) == before
    news.set_method("weighted")
    assert not stored()


def with_pairs(text):
    words = ["^", *text.split(), "$"]
    return words[1:-1] + [f"{a} {b}" for a, b in itertools.pairwise(words)]


@pytest.mark.parametrize("options", [{}, {"alpha": 0.07, "max_df": 0.5}, {"pairs": True}])
@pytest.mark.parametrize(
    ("method", "tfidf", "rival"),
    [
        ("multinomial", {}, MultinomialNB),
        ("multinomial", {"tfidf": True}, MultinomialNB),
        ("complement", {}, ComplementNB),
        ("tfwcnb", {}, ComplementNB),
    ],
)
def test_frequency_methods_match_scikit_learn(make, method, tfidf, rival, options):
    labels, texts = zip(*ROWS, strict=True)
    analyzer = with_pairs if options.get("pairs") else str.split
    vectorizer = CountVectorizer(analyzer=analyzer, max_df=options.get("max_df", 1.0)).fit(texts)
    train, test = (vectorizer.transform(part).toarray() for part in (texts, TESTS))
    if tfidf or method == "tfwcnb":
        idf = np.maximum(np.log(len(texts) / (1 + (train > 0).sum(axis=0))), 0)
        train = train / [[len(text.split())] for text in texts] * idf
        test = test / [[len(text.split())] for text in TESTS] * idf
    expected = rival(alpha=options.get("alpha", 1)).fit(train, labels).predict_proba(test)
    ours = make(ROWS).classify_many(TESTS, method=method, **tfidf, **options)
    assert ours.probabilities == pytest.approx(expected, abs=1e-5)


def test_cdmi_follows_its_formula():
    labels, texts = zip(*ROWS, strict=True)
    documents = {c: [Counter(t.split()) for label, t in ROWS if label == c] for c in set(labels)}

    def cdmi(word):
        own = [np.array([d[word] for d in docs]) for docs in documents.values()]
        everywhere, rates = np.concatenate(own), [x.mean() for x in own]
        terms = [
            x.sum()
            / everywhere.sum()
            * np.log((x > 0).mean() / (everywhere > 0).mean())
            / (1 + x.std() / x.mean())
            for x in own
            if x.any()
        ]
        return np.std(rates) / np.mean(rates) * sum(terms)

    analyzer = Analyzer(Settings("whitespace"))
    features = analyzer.features(analyzer.codes(texts), len(texts), 1)
    words = sorted({word for text in texts for word in text.split()})
    spelled = dict(zip(word_keys(words).tolist(), words, strict=True))
    classes = np.unique(labels, return_inverse=True)[1]
    scores = [cdmi(spelled[key]) for key in rank_words("cdmi", features, classes)[0].tolist()]
    assert scores == pytest.approx(sorted(scores, reverse=True))

    present = CountVectorizer(analyzer=str.split, binary=True, vocabulary=words).transform(texts)
    best = words[chi2(present, labels)[0].argmax()]
    assert best in [spelled[key] for key in rank_words("chi2", features, classes)[0][:5].tolist()]


def test_the_swarm_is_seeded_lowers_its_error_and_keeps_its_words(make):
    classifier = make(ROWS, method="pso", words=40)
    labels, texts = zip(*ROWS, strict=True)

    def error(**options):
        answers = Classifier.open(classifier.path).classify_many(texts, **options)
        return sum(1 - p.probabilities[label] for p, label in zip(answers, labels, strict=True))

    assert error() < 0.9 * error(steps=0)
    assert error(seed=1) == error(seed=1) != error()
    classifier.add("c0", "newword newword")
    assert classifier.classify("newword").label is None


def test_repeating_every_document_leaves_the_default_as_doubtful(make):
    rows, tests = made_up(300), made_up(300, seed=2)
    twice = make((label, text, f"{i}-{n}") for i, (label, text) in enumerate(rows) for n in (1, 2))
    once, twice = (
        c.classify_many([t for _, t in tests]).confidence.mean() for c in (make(rows), twice)
    )
    assert twice == pytest.approx(once, abs=0.03)
