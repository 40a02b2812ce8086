import numpy as np
import pytest

from searchnb import Classifier, InputError, PrecisionWarning
from searchnb.scoring import cache
from searchnb.scoring.precision import NEVER, Curve
from tests.helpers import NEWS, made_up, run
from tests.test_multi_label import tagged

ROWS = made_up(4500, seed=3)
TRAIN, TEST = ROWS[:1500], ROWS[1500:]
TEXTS = [text for _, text in TEST]


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    classifier = Classifier.create(tmp_path_factory.mktemp("noisy"))
    classifier.add_many(TRAIN)
    return classifier


def test_few_answers_vouch_for_little():
    def all_right(count):
        return Curve.of(np.linspace(0.5, 0.9, count), np.ones(count, bool))

    assert all_right(10).threshold(0.95) == all_right(0).threshold(0.5) == NEVER
    assert all_right(30).threshold(0.95) < 0.55
    assert all_right(30).threshold(0.99) == NEVER


@pytest.mark.parametrize("target", [0.87, 0.9, 0.95])
@pytest.mark.parametrize(("power", "kept"), [(1, 1), (3, 0.96)])
def test_calibrated_answers_get_the_threshold_that_the_maths_gives(target, power, kept):
    """Half the errors would keep half of the answers at a power of 1, and 79% at one of 3."""
    p = 1 - 0.6 * np.linspace(0, 1, 50_000) ** power
    curve = Curve.of(p, np.diff(p.cumsum() // 1, prepend=0) > 0)
    # The surest share s of the answers is wrong 0.6 * s ** power / (power + 1) of the time.
    most = ((1 - target) * (power + 1) / 0.6) ** (1 / power)
    assert (p >= curve.threshold(target)).mean() / most == pytest.approx(kept, abs=0.01)
    assert (np.diff(curve.thresholds) > 0).all()


def test_equal_probabilities_pass_or_fail_together():
    right = np.arange(1000) < 800
    assert Curve.of(np.ones(1000), right).threshold(0.9) == NEVER
    assert Curve.of(np.ones(1000), right).threshold(0.7) == 1


@pytest.mark.parametrize(("method", "target"), [(None, 0.9), (None, 0.95), ("multinomial", 0.9)])
def test_a_precision_holds_on_new_texts(noisy, method, target):
    free, held = (noisy.evaluate(TEST, method=method, precision=p) for p in (None, target))
    assert free.accuracy_answered < target - 0.02
    assert held.accuracy_answered > target - 0.015
    right = free.right[np.argsort(-free.confidence)].cumsum()
    hindsight = np.flatnonzero(right >= target * np.arange(1, len(TEST) + 1)).max() / len(TEST)
    assert held.answered > 0.85 * hindsight
    found = noisy.classify_many(TEXTS, method=method, precision=target)
    assert found.reasons.count("too_unsure") == held.abstentions - free.abstentions
    assert [noisy.classify(t, method=method, precision=target) for t in TEXTS[:20]] == list(
        found[:20]
    )


def test_each_class_can_have_its_own(noisy):
    free = noisy.classify_many(TEXTS).labels
    some = noisy.classify_many(TEXTS, precision={"c3": 0.97}).labels
    assert {a for a, b in zip(free, some, strict=True) if a != b} == {"c3"}
    rows = noisy.evaluate(TEST, precision={"c3": 0.97, "*": 0.9}).per_class
    assert rows.pop("c3")["precision"] > 0.955
    assert min(row["precision"] for row in rows.values()) > 0.87


def test_evaluation_tells_abstentions_from_mistakes(noisy):
    result = noisy.evaluate(TEST, min_probability=0.8)
    answers = noisy.classify_many(TEXTS, min_probability=0.8).labels
    for label, figures in (None, result.as_dict()), *result.per_class.items():
        own = [(a, b) for (a, _), b in zip(TEST, answers, strict=True) if label in (None, a)]
        given = [a == b for a, b in own if b]
        assert figures["answered"] == pytest.approx(len(given) / len(own))
        assert figures["accuracy_answered"] == pytest.approx(np.mean(given))
    assert "of those right" in result.html()


def test_a_precision_that_cannot_be_had_says_so(make):
    classifier = make(NEWS[::4])
    with pytest.warns(PrecisionWarning, match="99% of the time"):
        assert classifier.classify(NEWS[0][1], precision=0.99).reason == "too_unsure"
    with pytest.warns(PrecisionWarning, match="for 体育,"):
        assert (
            "体育"
            not in classifier.classify_many([t for _, t in NEWS], precision={"体育": 0.99}).labels
        )


@pytest.mark.parametrize(
    "precision", [1, 95, -0.1, "high", True, float("nan"), {"c9": 0.9}, {"c1": 2}]
)
def test_a_senseless_precision_is_refused(noisy, precision):
    with pytest.raises(InputError):
        noisy.classify("w1", precision=precision)
    with pytest.raises(InputError):
        noisy.configure(precision=precision)


@pytest.mark.parametrize("method", ["weighted", "multinomial"])
def test_a_stored_precision_is_the_default_and_follows_refits(make, monkeypatch, method):
    classifier = make(TRAIN[:500], method=method)
    free, asked = (classifier.classify_many(TEXTS, precision=p).labels for p in (None, 0.9))
    assert classifier.configure(precision=0.9)
    with monkeypatch.context() as patch:
        patch.delattr(cache, "precision_curves")  # neither a reader nor an append needs it
        reader = Classifier.open(classifier.path)
        assert reader.classify_many(TEXTS).labels == asked != free
        assert reader.classify_many(TEXTS, precision=0).labels == free
        classifier.add(*TRAIN[500])
    classifier.add_many(TRAIN[501:])
    fresh = make(TRAIN, method=method).classify_many(TEXTS, precision=0.9)
    assert reader.classify_many(TEXTS).labels == fresh.labels
    assert classifier.configure(precision=0)
    assert reader.info()["precision"] is None
    assert "too_unsure" not in reader.classify_many(TEXTS).reasons


def test_an_export_carries_the_stored_precision_and_any_other(make, tmp_path):
    classifier = make(TRAIN[:600])
    classifier.configure(precision={"c3": 0.9})
    classifier.export(tmp_path / "held.snb")
    exported = Classifier.open(tmp_path / "held.snb")
    for precision in None, 0, 0.93, {"*": 0.8}:
        ours, theirs = (c.classify_many(TEXTS, precision=precision) for c in (classifier, exported))
        assert ours.labels == theirs.labels
        assert ("too_unsure" in theirs.reasons) == (precision != 0)


def test_with_several_labels_it_holds_for_each_label_given(make):
    rows = [(labels, " ".join(text.split()[:4])) for labels, text in tagged(2500)]
    classifier = make(rows[:1000], multi_label=True)
    free, held = (classifier.evaluate(rows[1000:], precision=p).micro for p in (None, 0.98))
    assert free["precision"] < 0.955
    assert held["precision"] > 0.968
    assert held["recall"] > 0.2


def test_the_commands_take_a_precision(make):
    where = "-i", make(TRAIN[:150]).path
    done = run("classify", TEXTS[0], "--precision", "0.999", "--json", *where)
    assert '"reason": "too_unsure"' in done.stdout
    assert done.stderr.startswith("Warning: leave-one-out") and done.stderr.count("\n") == 1
    done = run("configure", "--precision", "c1=0.999", "--precision", "*=0.5", *where)
    assert "precision for c1," in done.stderr
    assert Classifier.open(where[1]).info()["precision"] == {"c1": 0.999, "*": 0.5}
    assert "of those right" in run("evaluate", *where).stdout
    assert "such as 0.95" in run("classify", "w1", "--precision", "95%", *where, ok=False).stderr
    run("configure", "--precision", "0", *where)
    assert Classifier.open(where[1]).info()["precision"] is None


def test_a_class_keeps_its_precision_when_it_is_renamed(make):
    classifier = make(TRAIN[:300])
    classifier.configure(precision={"c3": 0.9})
    classifier.rename_class("c3", "other")
    assert classifier.info()["precision"] == {"other": 0.9}
    assert "too_unsure" in classifier.classify_many(TEXTS).reasons
    classifier.remove_class("other")
    assert classifier.info()["precision"] is None
