import random
from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn import metrics

from searchnb import Classifier, InputError
from searchnb.collection.near_copies import near_copies
from searchnb.methods import METHODS
from tests.helpers import corpus, made_up

ROWS = made_up(200)


def test_metrics_match_scikit_learn(make):
    tests = [*made_up(150, seed=1), ("c0", "龘"), ("unheard", "w1 w2"), ROWS[0]]
    classifier = make(ROWS)
    result = classifier.evaluate(tests, min_probability=0.5)
    truth = [label for label, _ in tests]
    predictions = classifier.classify_many([text for _, text in tests], min_probability=0.5)
    answers = [label or "none" for label in predictions.labels]
    assert result.accuracy == pytest.approx(metrics.accuracy_score(truth, answers))
    for average in ("macro", "weighted"):
        expected = metrics.precision_recall_fscore_support(
            truth, answers, labels=result.labels, average=average, zero_division=0
        )
        ours = result.average(weighted=average == "weighted")
        assert [ours["precision"], ours["recall"], ours["f1"]] == pytest.approx(expected[:3])
    matrix = metrics.confusion_matrix(truth, answers, labels=[*result.labels, "none"])
    assert result.confusion.tolist() == matrix[:-1].tolist()
    (tn, fp), (fn, tp) = metrics.multilabel_confusion_matrix(truth, answers, labels=["c1"])[0]
    assert result.per_class["c1"]["g_mean"] == pytest.approx(
        (tp / (tp + fn) * tn / (tn + fp)) ** 0.5
    )
    assert result.abstentions == answers.count("none") > 1
    assert result.unknown_labels == {"unheard": 1}
    assert result.in_collection == len({t for _, t in tests} & {t for _, t in ROWS}) >= 1
    assert sum(band["texts"] for band in result.by_length) == len(tests)

    gaps = np.zeros(15)
    for label, p in zip(truth, predictions, strict=True):
        if p.label:
            gaps[min(int(p.probability * 15), 14)] += (p.label == label) - p.probability
    assert result.calibration_error == pytest.approx(
        abs(gaps).sum() / (len(tests) - result.abstentions)
    )


@pytest.mark.parametrize(
    "options",
    [
        {"method": "search"},
        {"method": "search", "literal": True},
        {"method": "multinomial", "alpha": 0.2, "pairs": True},
        {"method": "multinomial", "tfidf": True, "max_df": 0.5},
        {"method": "complement"},
        {"method": "tfwcnb"},
    ],
    ids=str,
)
def test_leave_one_out_equals_really_removing_the_text(make, options):
    twin = ROWS[0][1]
    rows = [*ROWS[:22], ("c1", twin.upper()), ("c2", twin + "  "), ("lone", "w1 w7 w9")]
    result = make(rows).evaluate(**options)
    for text, answer, confidence in zip(
        result.texts, result.answers, result.confidence, strict=True
    ):
        rest = [row for row in rows if row[1].lower().strip() != text.lower().strip()]
        expected = make(rest, **options).classify(text)
        assert confidence == pytest.approx(expected.probability, abs=1e-5)
        if expected.label:
            assert expected.probabilities[result.labels[answer]] == pytest.approx(
                confidence, abs=1e-5
            )


@pytest.mark.parametrize("method", ["weighted", "tfwcnb", "pso"])
def test_folds_equal_really_building_without_each_fold(make, method):
    classifier = make(ROWS)
    result, folds = (
        classifier.evaluate(method=method, folds=3),
        near_copies(classifier._collection.current()).folds(3),
    )
    held = [text for text, fold in zip(result.texts, folds, strict=True) if fold == 1]
    expected = make((row for row in ROWS if row[1] not in held), method=method).classify_many(held)
    assert result.confidence[folds == 1] == pytest.approx(expected.confidence, abs=1e-5)


@pytest.mark.parametrize("folds", [None, 4])
@pytest.mark.parametrize("method", METHODS)
def test_random_labels_score_no_better_than_chance(make, method, folds):
    chance = random.Random(0)
    rows = [(chance.choice("ab"), f"{text} u{i}") for i, (_, text) in enumerate(made_up(400))]
    doubled = ((label, text, f"{n}{text}") for label, text in rows for n in (1, 2))
    assert make(doubled).evaluate(method=method, folds=folds).accuracy < 0.58


def test_tuning_saves_the_best_trial(make):
    classifier = make(ROWS)
    tuning = classifier.tune(methods=["multinomial", "search"], metric="macro-f1")
    assert tuning.best.score == max(trial.score for trial in tuning.trials)
    assert len({trial.options.get("alpha") for trial in tuning.trials}) > 25
    reopened = Classifier.open(classifier.path)
    assert reopened.info()["method"] == {"name": tuning.best.method, **tuning.best.options}
    assert reopened.evaluate().macro_f1 == pytest.approx(tuning.best.score)
    with pytest.raises(InputError, match="no metric"):
        classifier.tune(metric="auc")


def test_audit_finds_a_planted_mistake(make):
    classifier = make([*ROWS, ("c3", "w0 w1 w2 w3 w0 w1")])
    suspects = classifier.audit(3)
    (planted,) = [s for s in suspects if s.text == "w0 w1 w2 w3 w0 w1"]
    assert (planted.label, planted.suggestion) == ("c3", "c0")
    assert classifier.correct({planted.id: planted.suggestion}) == 1


def test_the_report_keeps_users_text_as_text(make):
    attack = '"><script>alert(1)</script>'
    rows = [(attack + label, text) for label, text in ROWS]
    page = (
        make(rows).evaluate([(a, b + attack) for a, b in rows] + [(attack, "w1" + attack)]).html()
    )
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(page)
    assert {"svg", "table"} <= tags
    assert not tags & {"script", "link", "img"}
    assert "&lt;script&gt;" in page


@pytest.mark.parametrize(("name", "floor"), [("smp2019_ecdt", 0.90), ("fewclue_tnews", 0.445)])
def test_accuracy_on_public_corpora(make, name, floor):
    result = make(corpus(name, "train")).evaluate(corpus(name, "test"))
    assert result.accuracy >= floor
    assert result.calibration_error <= 0.05


def test_tiny_classes_of_long_texts_do_not_invert_the_fit(make):
    rows, seen = corpus("20news", "train"), {}
    for label, text in rows:
        seen.setdefault(label, []).append((label, text))
    classifier = make(row for own in seen.values() for row in own[:5])
    assert classifier.evaluate([row for own in seen.values() for row in own[50:70]]).accuracy > 0.3
