import math
import pickle
import random

import numpy as np
import pytest
from sklearn import metrics
from sklearn.model_selection import cross_val_score

from searchnb import Classifier, InputError
from searchnb.collection.corpus import WithoutDocuments
from searchnb.collection.views import Views, leave_out
from searchnb.counts.peaks import FIRST_SQUARES, SECOND_HIGHEST, Summary
from searchnb.counts.statistics import PRESENCE
from searchnb.methods.multilabel.head import CLUES, HIDDEN, INPUTS, Network, first_guess
from searchnb.scoring.leaving_out import LeaveOneOut
from searchnb.sklearn import SearchNBClassifier
from searchnb.text.features import KINDS, WORD
from tests.helpers import run

TOPICS = ["a", "b", "c", "d"]


def tagged(count, seed=0, none=True):
    """Each label brings a word or two of its own, most of the time, among words of no label."""
    chance, rows = random.Random(seed), {}
    while len(rows) < count:
        labels = chance.sample(TOPICS, chance.choice([1, 1, 2, 3, *([0] * none)]))
        words = [f"w{chance.randrange(200)}" for _ in range(chance.randint(3, 6))]
        for label in [*labels, *labels]:
            own = label if chance.random() < 0.9 else chance.choice(TOPICS)
            words.append(f"{own * 3}{chance.randrange(6)}")
        chance.shuffle(words)
        rows[" ".join(words)] = sorted(labels)
    return [(labels, text) for text, labels in rows.items()]


TRAIN, TEST = tagged(1200), tagged(400, seed=1)
TEXTS = [text for _, text in TEST]


@pytest.fixture(scope="module")
def tags(tmp_path_factory):
    classifier = Classifier.create(tmp_path_factory.mktemp("tags"), multi_label=True)
    classifier.add_many(TRAIN)
    return classifier


def matrix(label_sets):
    return np.array([[label in labels for label in TOPICS] for labels in label_sets])


def test_an_answer_is_a_set_with_the_best_label_first(tags):
    both = tags.classify("aaa1 aaa2 w3 ccc1 w9 ccc4 w11")
    assert sorted(both.label_set) == ["a", "c"]
    assert both.label_set == [label for label, _ in both.top(2)]
    assert [entry["label"] for entry in both.as_dict()["labels"]] == both.label_set
    assert sum(both.probabilities.values()) > 1.5
    found = tags.classify_many(["w1 w2 w3 w4", "龘"])
    assert (found.classes, found.label_sets) == (TOPICS, [[], []])
    assert found.reasons == ["no_class", "nothing_known"]


def test_one_text_a_batch_and_an_export_agree(tags, tmp_path):
    tags.export(tmp_path / "tags.snb")
    exported, found = Classifier.open(tmp_path / "tags.snb"), tags.classify_many(TEXTS * 3)
    assert [
        Classifier.open(tags.path).classify(t).label_set for t in TEXTS[:9]
    ] == found.label_sets[:9]
    assert [p.label_set for p in found] == found.label_sets
    again = exported.classify_many(TEXTS * 3)
    assert again.probabilities == pytest.approx(found.probabilities, abs=1e-5)
    assert again.label_sets == found.label_sets
    tags.export(tmp_path / "small.snb", max_size=(tmp_path / "tags.snb").stat().st_size // 3)
    small = Classifier.open(tmp_path / "small.snb").classify_many(TEXTS * 3)
    assert (small.chosen == found.chosen).mean() > 0.95


def test_labels_and_a_minimum_narrow_or_widen_the_set(tags):
    whole, some = tags.classify_many(TEXTS), tags.classify_many(TEXTS, labels=["d", "b"])
    assert some.probabilities == pytest.approx(whole.probabilities[:, [1, 3]])
    assert some.label_sets == [[c for c in labels if c in "bd"] for labels in whole.label_sets]
    for minimum in 0.05, 0.9:
        chosen = tags.classify_many(TEXTS, min_probability=minimum).chosen
        assert (chosen == (whole.probabilities >= minimum)).all()


def test_a_text_gets_a_label_if_every_document_has_one(make):
    classifier = make(tagged(200, none=False), multi_label=True)
    assert len(classifier.classify("w1 w2 w3 w4").label_set) >= 1
    assert classifier.classify("w1 w2 w3 w4", min_probability=0.9).reason == "too_unsure"


def test_the_figures_match_scikit_learn(tags):
    result, found = tags.evaluate(TEST), tags.classify_many(TEXTS)
    truth, given = matrix(labels for labels, _ in TEST), matrix(found.label_sets)
    assert result.micro_f1 == pytest.approx(metrics.f1_score(truth, given, average="micro"))
    assert result.macro_f1 == pytest.approx(metrics.f1_score(truth, given, average="macro"))
    assert result.accuracy == pytest.approx(metrics.accuracy_score(truth, given))
    recalls = metrics.recall_score(truth, given, average=None)
    assert [row["recall"] for row in result.per_class.values()] == pytest.approx(recalls)
    hits = truth[np.arange(len(truth)), found.probabilities.argmax(axis=1)]
    assert result.precision_at_1 == pytest.approx(hits.sum() / truth.any(axis=1).sum())
    assert [(row["label"], row["answer"]) for row in result.results()] == [
        (labels, answer) for (labels, _), answer in zip(TEST, found.label_sets, strict=True)
    ]
    assert result.micro_f1 > 0.92
    assert result.calibration_error < 0.06
    assert "micro-F1" in result.html()


@pytest.mark.parametrize("folds", [None, 3])
def test_estimates_count_a_document_once_and_come_near_the_test_set(tags, folds):
    result = tags.evaluate(folds=folds)
    assert len(result.texts) == len(TRAIN)
    assert result.micro_f1 == pytest.approx(tags.evaluate(TEST).micro_f1, abs=0.03)


def test_peaks_follow_their_formula_with_each_document_counted_once(make):
    rows = tagged(60)
    classifier = make(rows, multi_label=True, segmenter="whitespace")
    scorer = classifier._full.scorer(None, {})
    summary = scorer.summary(scorer.analyzer.codes(["aaa1"]), 1)
    holders = [labels for labels, text in rows if "aaa1" in text.split()]
    count, size = (
        sum("a" in labels for labels in some) for some in (holders, [r[0] for r in rows])
    )
    prior = (size + 0.5) / (len(rows) + 1)
    q = ((count + 2 * prior) / (len(holders) + 2) - prior) / (1 - prior)
    assert sum(map(len, holders)) > len(holders)
    peaks = summary.peaks[:, 0, scorer.labels.index("a")]
    assert peaks[SECOND_HIGHEST] >= q * math.sqrt(count / size) - 1e-6
    assert peaks[WORD] == pytest.approx(q, abs=0.05)  # it goes by mass, and lengths differ
    assert peaks[FIRST_SQUARES] >= (peaks[:KINDS] ** 2).sum() - 1e-6


@pytest.mark.parametrize(("texts", "width"), [(1, 2), (45, 7)])
def test_the_head_follows_its_formula(texts, width):
    chance = np.random.default_rng(0)

    def draw(*shape):
        return chance.uniform(-1, 1, shape).astype(np.float32)

    sums, peaks = draw(texts, width + 1).astype(float), abs(draw(KINDS + 3, texts, width))
    lengths, priors, weights = draw(texts), draw(width).astype(float), draw(CLUES)
    inputs, guesses = first_guess(Summary(sums, peaks, lengths), priors, weights)

    first, second = 3 * peaks[:KINDS].max(axis=0), 3 * peaks[SECOND_HIGHEST]
    gaps = [peak.max(axis=1, keepdims=True) - peak for peak in (second, first)]
    clues = [1, (priors + 4) / 2, lengths[:, None] - 5, *3 * peaks[:KINDS], second, first]
    clues += [second**0.5, first**0.5, *gaps, *peaks[FIRST_SQUARES:] ** 0.5]
    clues = np.stack(np.broadcast_arrays(*clues))
    odds = sums[:, :-1] + np.tensordot(weights, clues, 1)
    p = 1 / (1 + np.exp(-odds))
    rivals = np.where(np.eye(width, dtype=bool), -np.inf, odds[:, None]).max(axis=2)
    expected = np.stack([*clues, odds / 4, rivals / 4, p.sum(axis=1, keepdims=True) - p])
    assert inputs == pytest.approx(expected, abs=1e-4)
    assert guesses == pytest.approx(p, abs=1e-5)

    net = Network(draw(HIDDEN, INPUTS), draw(HIDDEN), draw(INPUTS), draw(width), draw(width, width))
    hidden = np.tensordot(net.inner, expected, 1).clip(0)
    odds = np.tensordot(net.outer, hidden, 1) + np.tensordot(net.direct, expected, 1)
    assert net.run(inputs, guesses)[0] == pytest.approx(odds + p @ net.says + net.biases, abs=1e-3)


def test_leaving_out_gives_the_counts_of_a_collection_without_the_document(make):
    rows = [(labels, text, f"{n}") for n, (labels, text) in enumerate(tagged(30))]
    rows += [(["a", "b"], rows[0][1], "again"), (["b", "c"], rows[0][1], "and again")]
    snapshot = make(rows, multi_label=True)._collection.current()
    own, seen = LeaveOneOut(snapshot), []

    def compare(part, views):
        for view, place in enumerate(part):
            group = own.groups.of(own.rows.text_hashes[place : place + 1])
            rest = WithoutDocuments(snapshot, own.groups.numbers == group)
            mine = views.cells.views == view
            cells = rest.cells(rest.table(PRESENCE).select(np.sort(views.cells.keys[mine])))
            expected = dict(zip(cells.keys, Views(rest).counted_once(cells).tolist(), strict=True))
            found = zip(
                views.cells.keys[mine], views.counted_once(views.cells)[mine].tolist(), strict=True
            )
            assert {key: sums for key, sums in found if sums[0]} == expected
            seen.append(len(rows) - views.documents[view])
            assert views.documents[view] == rest.document_count

    texts = [document.text for document in own.documents]
    leave_out(snapshot, texts, own.rows.text_hashes, PRESENCE, KINDS, compare)
    assert (len(seen), max(seen)) == (len(rows), 3)


def test_adds_count_at_once_and_removals_are_exact(make):
    classifier = Classifier.open(make(tagged(300), multi_label=True).path, defer=True)
    before = classifier.classify_many(TEXTS).probabilities.copy()
    new = [(["a", "e"], f"aaa{n % 6} eee w{n} w{2 * n + 50} w{7 * n}", f"{n}") for n in range(25)]
    classifier.add_many(new)
    assert "e" in classifier.classify("aaa1 eee w190 w191 w3").label_set
    classifier.correct({id: None for *_, id in new})
    assert (classifier.classify_many(TEXTS).probabilities == before).all()


def test_a_handful_of_documents_is_enough(make):
    rows = [("体育", "主队晋级决赛"), ("财经", "央行下调利率"), ("科技", "新款手机芯片发布")]
    classifier = make([*rows, (["体育", "财经"], "球队股票上市")], multi_label=True)
    assert classifier.classify_many(["主队晋级", "手机芯片"]).label_sets == [["体育"], ["科技"]]
    assert sorted(classifier.classify("球队股票上市").label_set) == ["体育", "财经"]
    assert len(classifier.evaluate().texts) == 4


def test_audit_finds_missing_and_doubtful_labels(make):
    lacking, surplus = "aaa1 aaa2 bbb1 bbb2 bbb3 w1 w5", "ccc1 ccc2 w7 w8 w90"
    classifier = make([*tagged(400), ("a", lacking), (["c", "d"], surplus)], multi_label=True)
    suspects = {suspect.text: suspect for suspect in classifier.audit()}
    assert (suspects[lacking].missing, suspects[lacking].suggestion) == (["b"], ("a", "b"))
    assert (suspects[surplus].doubtful, suspects[surplus].suggestion) == (["d"], "c")
    assert len(suspects) < 80


def test_explain_names_the_words_behind_each_label(tags):
    text = "w3 aaa1 w9 ccc4 aaa2 ccc1"
    why, probabilities = tags.explain(text), tags.classify(text).probabilities
    assert sorted(why.label_set) == ["a", "c"]
    for label, pushes in why.pushes.items():
        assert why.parts[int(np.argmax(pushes))].word.startswith(label * 3)
        odds = why.priors[label] + sum(pushes)
        assert 1 / (1 + math.exp(-odds)) == pytest.approx(probabilities[label], abs=1e-5)


def test_a_method_that_cannot_says_so(tags, make):
    for call in (
        lambda: tags.classify("aaa1", method="complement"),
        lambda: tags.evaluate(method="search"),
        lambda: tags.set_method("multinomial"),
        lambda: make(tagged(9), multi_label=True, method="pso"),
        lambda: make([("a", "x")], method="search").configure(multi_label=True),
        tags.tune,
    ):
        with pytest.raises(InputError, match="multi-label"):
            call()


def test_a_corrected_text_gets_exactly_its_new_labels(make):
    classifier = make([*tagged(100), ("a", "aaa1 aaa2", "x")], multi_label=True)
    classifier.relabel(id="x", new=["b", "d"])
    assert classifier.classify("aaa1 aaa2").label_set == ["b", "d"]
    classifier.relabel(id="x", new=[])
    assert classifier.classify("aaa1 aaa2").reason == "no_class"


def test_the_estimator_takes_and_gives_a_matrix():
    rows = tagged(300)
    texts, y = [text for _, text in rows], matrix(labels for labels, _ in rows).astype(int)
    model = SearchNBClassifier().fit(texts[:200], y[:200, :3]).partial_fit(texts[200:], y[200:])
    truth = matrix(labels for labels, _ in TEST)
    assert metrics.f1_score(truth[:, :3], model.predict(TEXTS)[:, :3], average="micro") > 0.88
    assert model.predict_proba(TEXTS).shape == truth.shape
    assert (pickle.loads(pickle.dumps(model)).predict(TEXTS) == model.predict(TEXTS)).all()
    scores = cross_val_score(SearchNBClassifier(), texts, y, cv=2, scoring="roc_auc")
    assert scores.min() > 0.9
    with pytest.raises(InputError, match="form"):
        model.partial_fit(texts[:2], [0, 1])


def test_the_commands_show_several_labels(tags):
    text = "w3 aaa1 w9 ccc4 aaa2 ccc1"
    assert "Also " in run("explain", text, "-i", tags.path).stdout
    assert "like those of no class" in run("explain", "w1 w2 w3 w4", "-i", tags.path).stdout
    assert "precision at 1" in run("evaluate", "-i", tags.path).stdout
