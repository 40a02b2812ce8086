"""Collections with embeddings. Most tests run with word vectors, an encoder, and both."""

import itertools
import json
import pickle
import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

from searchnb import Classifier, CollectionError, DamageError, InputError
from searchnb.collection.corpus import WithoutDocuments
from searchnb.collection.near_copies import near_copies
from searchnb.collection.tables import SPACES
from searchnb.collection.views import leave_out
from searchnb.scoring.meaning import CorpusMeaning
from searchnb.vectors.encoder import Encoder
from tests.embeddings import (
    ENCODER,
    about,
    as_text,
    disguised,
    disguised_vectors,
    in_disguise,
    save_encoder,
)
from tests.helpers import python, run

ROWS = in_disguise(about(80, range(30)))
MORE = in_disguise(about(8, range(30), seed=1))
UNSEEN = in_disguise(about(200, range(30, 60), seed=2))  # no word of their topics is in ROWS
TEXTS = [text for _, text in UNSEEN]


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "topics.vec"
    path.write_bytes(as_text(disguised_vectors()))
    return path


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(params=["vectors", "encoder", "vectors encoder"])
def models(request):
    return [request.getfixturevalue(name) for name in request.param.split()]


@pytest.fixture
def encoded(monkeypatch):
    """Every text that reaches an encoder."""
    texts, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, new: texts.extend(new) or encode(self, new))
    return texts


def answers(classifier):
    return classifier.classify_many(TEXTS).probabilities


def accuracy(classifier, rows=UNSEEN):
    found = classifier.classify_many([text for _, text in rows]).labels
    return np.mean([answer == label for answer, (label, _) in zip(found, rows, strict=True)])


def test_words_that_no_document_has_are_understood(make, models):
    assert accuracy(make(ROWS)) < 0.4
    classifier = make(ROWS, embeddings=models)
    assert accuracy(classifier) > 0.8
    assert classifier.classify(TEXTS[0]).probability == pytest.approx(answers(classifier)[0].max())
    assert classifier.classify("？！").label is None


@pytest.mark.parametrize("count", [1, 4, 8])
def test_the_first_few_documents_are_enough_to_answer(make, models, count):
    classifier = make(embeddings=models)
    for label, text in ROWS[:count]:
        classifier.add(label, text)
    assert np.allclose(answers(classifier).sum(axis=1), 1)
    assert accuracy(classifier) >= min(count, 4) / 8
    assert len(classifier.evaluate().texts) == count


def test_a_text_without_a_vector_is_left_to_its_words(make, vectors):
    classifier = make([*ROWS, ("food", "饺子"), ("other", "天气")], embeddings=vectors)
    assert classifier.classify_many(["饺子", "天气", "东西"]).labels == ["food", "other", None]


def test_a_new_class_is_known_by_its_meaning_before_any_fit(make, models):
    classifier = make([row for row in ROWS if row[0] != "food"], embeddings=models)
    later = Classifier.open(classifier.path, defer=True)
    later.add_many([row for row in ROWS if row[0] == "food"])
    assert accuracy(later, [row for row in UNSEEN if row[0] == "food"]) > 0.7


def test_removal_and_undo_are_exact_and_encode_nothing(make, models, encoded):
    classifier = Classifier.open(make(ROWS, embeddings=models).path, defer=True)
    before = answers(classifier)
    classifier.add_many(MORE)
    after = answers(classifier)
    assert not np.allclose(before, after)
    classifier.undo()
    assert np.array_equal(answers(classifier), before)
    classifier.undo()
    assert np.array_equal(answers(classifier), after)
    for label, text in MORE:
        classifier.remove(label, text)
    assert np.array_equal(answers(classifier), before)
    classifier.relabel(ROWS[0][1], old=ROWS[0][0], new="money")
    classifier.configure(stop_words=["the"])
    classifier.evaluate(folds=2)
    classifier.audit()
    assert Classifier.check(classifier.path, compact=True)
    assert Classifier.check(classifier.path)
    assert all(encoded.count(text) <= 1 for _, text in ROWS + MORE)


def test_any_history_gives_the_answers_of_a_fresh_build(make, models, encoded):
    first, second = make(ROWS[:30] + MORE), make(ROWS[20:], embeddings=models)
    first.configure(embeddings=models)
    for label, text in MORE:
        first.remove(label, text)
    encoded.clear()
    first.merge(second)
    first.refit()
    assert not encoded
    assert Classifier.check(first.path)
    assert np.allclose(answers(first), answers(make(ROWS, embeddings=models)), atol=1e-9)


def test_workers_build_the_same_collection(make, vectors):
    classifier = make(embeddings=vectors)
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        classifier.add_many(ROWS, executor=executor)
        assert np.array_equal(executor.submit(answers, classifier).result(), answers(classifier))
    assert np.array_equal(answers(classifier), answers(make(ROWS, embeddings=vectors)))


def test_embeddings_can_be_taken_away_and_brought_back(make, models):
    classifier = make(ROWS, embeddings=models)
    before = answers(classifier)
    assert not classifier.configure(embeddings=models + models)
    assert classifier.configure(embeddings=[])
    assert np.array_equal(answers(classifier), answers(make(ROWS)))
    classifier.undo()
    assert np.allclose(answers(classifier), before, atol=1e-4)
    assert Classifier.check(classifier.path)


def test_word_vectors_that_are_not_in_use_go_on_compaction(make, vectors):
    classifier = make(ROWS, embeddings=vectors)
    classifier.configure(embeddings=[])
    assert len(list(Path(classifier.path).rglob("*.data"))) == 1
    Classifier.check(classifier.path, compact=True)
    assert not list(Path(classifier.path).rglob("*.data"))


def test_leaving_out_is_the_same_as_removing(make, models, monkeypatch):
    monkeypatch.setattr("searchnb.methods.meaning.boundaries._FEWEST", 0)
    label, text = ROWS[0]
    copies = [("money", text), (label, text, "id"), (label, text.upper()), (label, f"{text} re")]
    snapshot = make(ROWS + copies, embeddings=models)._collection.current()
    parameters = {**snapshot.manifest.fit.parameters, "data": {SPACES: snapshot.attachment(SPACES)}}
    roster, groups = snapshot.roster, near_copies(snapshot).numbers
    assert np.bincount(groups).max() == 5
    texts = [document.text for document in snapshot.fetch(roster)]
    found = np.zeros((len(texts), 5))

    def fill(part, views):
        rows = found[part]
        meaning = CorpusMeaning(snapshot, parameters)
        meaning.stack_left_out(rows, [texts[i] for i in part], views)
        found[part] = rows

    leave_out(snapshot, texts, roster.text_hashes, snapshot.tables["presence"], 1, fill)
    for row in [0, 1, *np.flatnonzero(groups == np.bincount(groups).argmax())]:
        rest, expected = WithoutDocuments(snapshot, groups == groups[row]), np.zeros((1, 5))
        own = texts[row : row + 1]
        CorpusMeaning(rest, parameters).stack(expected, own, snapshot.analyzer.codes(own))
        assert np.allclose(found[row], expected, atol=2e-3)


def test_random_labels_are_not_learnt_from_the_documents_themselves(make, models):
    rows = list(zip(np.random.default_rng(0).permutation([*"abcd"] * 50), TEXTS, strict=True))
    with_meaning, without = (make(rows, embeddings=e).evaluate().accuracy for e in (models, []))
    assert with_meaning < without + 0.06


def test_an_explanation_adds_up_and_finds_documents_by_meaning(make, models):
    classifier = make(ROWS, embeddings=models)
    why = classifier.explain(f"{disguised('food40')} {disguised('food41')}", similar=3)
    assert why.label == "food"
    assert why.meaning["food"] > why.meaning[why.runner_up] + 1
    assert [hit.label for hit in why.similar][:1] == ["food"]
    why = classifier.explain(ROWS[0][1])
    assert why.similar[0].text == ROWS[0][1]
    words = sum(part.winner for part in why.parts)
    assert words + why.priors[why.label] + why.meaning[why.label] == pytest.approx(
        why.scores[why.label]
    )
    whys = [classifier.explain(text, similar=0) for text in TEXTS[:20]]
    assert all(why.scores[why.label] > why.scores[why.runner_up] for why in whys)


def test_several_labels_and_none_are_found_by_meaning(make, models, tmp_path):
    def mixed(rows):
        pairs = itertools.pairwise(rows)
        both = [(sorted([a, b]), f"{first} {second}") for (a, first), (b, second) in pairs]
        every = [([label], text) for label, text in rows[::3]] + both[1::3]
        return [([label for label in labels if label != "travel"], text) for labels, text in every]

    def share_right(classifier):
        found = classifier.classify_many([text for _, text in tests]).label_sets
        return np.mean([sorted(a) == labels for a, (labels, _) in zip(found, tests, strict=True)])

    rows, tests = mixed(in_disguise(about(150, range(50)))), mixed(UNSEEN)
    classifier = make(rows, multi_label=True, embeddings=models)
    assert share_right(classifier) > share_right(make(rows, multi_label=True)) + 0.05
    classifier.export(tmp_path / "export")
    assert np.allclose(answers(Classifier.open(tmp_path / "export")), answers(classifier))
    assert classifier.explain(tests[0][1]).meaning
    assert Classifier.check(classifier.path)


def test_a_precision_goes_by_the_stacked_probabilities(make, models):
    rows = in_disguise(about(1200, seed=3))
    classifier = make(rows[:200], embeddings=models)
    found = classifier.classify_many([text for _, text in rows[200:]], precision=0.9).labels
    right = [a == label for a, (label, _) in zip(found, rows[200:], strict=True) if a]
    assert np.mean(right) > 0.88
    assert len(right) > 700


def test_a_small_export_keeps_the_commonest_words(make, models, tmp_path):
    classifier, path = make(ROWS, embeddings=models), tmp_path / "export"
    size = classifier.export(path) // 2
    assert classifier.export(path, max_size=size) <= size
    assert accuracy(Classifier.open(path), MORE) == 1


def test_names_count_only_if_they_fit_their_documents(make, models):
    swapped = dict(zip(sorted(dict(ROWS)), np.roll(sorted(dict(ROWS)), 1).tolist(), strict=True))
    apt = make(ROWS[:4], embeddings=models)
    meaningless = make([(f"c{len(a)}{a[0]}", text) for a, text in ROWS[:4]], embeddings=models)
    misleading = make([(swapped[label], text) for label, text in ROWS[:4]], embeddings=models)
    plain = accuracy(meaningless, [(f"c{len(a)}{a[0]}", text) for a, text in UNSEEN])
    assert accuracy(apt) > plain + 0.05
    assert accuracy(misleading, [(swapped[a], text) for a, text in UNSEEN]) == plain


def test_a_copy_and_an_export_need_no_file_of_word_vectors(make, models, tmp_path):
    own = [shutil.copy(model, tmp_path) if model.is_file() else model for model in models]
    classifier = make(ROWS, embeddings=own)
    (tmp_path / "topics.vec").unlink(missing_ok=True)
    classifier.backup(tmp_path / "copy")
    classifier.export(tmp_path / "export")
    for name in "copy", "export":
        assert np.allclose(answers(Classifier.open(tmp_path / name)), answers(classifier))
    assert np.array_equal(answers(pickle.loads(pickle.dumps(classifier))), answers(classifier))


@pytest.mark.parametrize(
    "pattern", ["*.sums_*", "*.members_*", "*.vectors_*", "*.fit.*", "m*.json"]
)
def test_damage_is_an_error_until_it_is_repaired(make, vectors, encoder, pattern):
    classifier = make(ROWS, embeddings=[vectors, encoder])
    before = answers(classifier)
    next(Path(classifier.path).rglob(pattern)).write_bytes(b"junk")
    with pytest.raises(DamageError):
        answers(Classifier.open(classifier.path))
    assert not Classifier.check(classifier.path)
    assert Classifier.check(classifier.path, repair=True)
    assert np.allclose(answers(Classifier.open(classifier.path)), before, atol=1e-4)


def test_a_repair_says_that_the_word_vectors_are_lost(make, vectors):
    classifier = make(ROWS, embeddings=vectors)
    before = answers(classifier)
    next(Path(classifier.path).rglob("*.words_*")).write_bytes(b"junk")
    assert "topics.vec" in Classifier.check(classifier.path, repair=True).lost[0]
    assert Classifier.check(classifier.path)
    classifier.configure(embeddings=vectors)
    assert np.array_equal(answers(classifier), before)


def test_a_missing_or_different_encoder_is_an_error(make, encoder, tmp_path, encoded):
    folder = shutil.copytree(encoder, tmp_path / "model")
    classifier = make(ROWS, embeddings=folder)
    before = answers(classifier)
    classifier.export(tmp_path / "export")
    for message in "cannot be loaded", "is not the one":
        shutil.rmtree(folder) if folder.exists() else save_encoder(folder, seed=1)
        for path in classifier.path, tmp_path / "export":
            with pytest.raises(CollectionError, match=message):
                Classifier.open(path).classify(ROWS[0][1])
        with pytest.raises(CollectionError, match=message):
            classifier.add(*MORE[0])
    encoded.clear()
    classifier.configure(embeddings=encoder)  # the same model, in another place
    assert not set(encoded) & {text for _, text in ROWS}
    assert np.array_equal(answers(classifier), before)


def test_a_model_folder_runs_no_code(make, encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "model")
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Module: ...")
    modules = json.loads((folder / "modules.json").read_text())
    (folder / "modules.json").write_text(json.dumps([{**modules[0], "type": "custom.Module"}]))
    with pytest.raises(InputError, match="cannot load the encoder"):
        make(embeddings=folder)
    assert not (tmp_path / "ran").exists()


def test_a_collection_from_someone_else_downloads_nothing(make, encoder, monkeypatch):
    classifier = make(ROWS, embeddings=encoder)
    with classifier._collection.writing("configure") as transaction:
        old = transaction.base.configuration
        theirs = {**old.embeddings[0], "model": "someone/model", "revision": "ab" * 20}
        transaction.configure(old._replace(embeddings=(theirs,)))
    attempts = []
    monkeypatch.setattr("socket.getaddrinfo", lambda *address, **_: attempts.append(address) or [])
    with pytest.raises(CollectionError, match="hf download someone/model --revision abab"):
        classifier.classify("text")
    assert not attempts


@pytest.mark.parametrize("models", ["zh.vec", "models/zh.vec", "", 3, [None], Path("a/b")])
def test_what_names_no_model_is_refused(tmp_path, models):
    with pytest.raises(InputError, match="embeddings"):
        Classifier.create(tmp_path / "new", embeddings=models)
    assert not (tmp_path / "new").exists()


def test_other_methods_stay_as_they_are(make, vectors):
    with pytest.raises(InputError, match="does not read embeddings"):
        make(method="multinomial", embeddings=vectors)
    found = (make(ROWS, embeddings=e).classify(TEXTS[0], method="search") for e in (vectors, []))
    assert next(found) == next(found)


def test_nothing_is_imported_that_is_not_needed(make, vectors):
    code = """if True:
        import sys, searchnb
        classifier = searchnb.Classifier.open(sys.argv[1])
        classifier.classify("text"), classifier.add("food", "text")
        assert not {*sys.argv[2:]} & sys.modules.keys()"""
    assert python(code, make(ROWS).path, "searchnb.vectors", "torch").wait() == 0
    assert python(code, make(ROWS, embeddings=vectors).path, "llvmlite", "torch").wait() == 0


def test_the_commands_take_embeddings(vectors, tmp_path):
    (tmp_path / "rows.tsv").write_text("".join(f"{a}\t{text}\n" for a, text in ROWS), "utf-8")
    text = f"{disguised('food40')} {disguised('food41')}"

    def searchnb(*arguments, ok=True):
        return run(*arguments, cwd=tmp_path, ok=ok)

    for _ in range(2):
        searchnb("index", "rows.tsv", "--embeddings", vectors, "-i", "a")
    searchnb("merge", "a", "-i", "b")
    assert "topics.vec (word vectors, 24 dimensions)" in searchnb("info", "-i", "b").stdout
    assert "(meaning)" in searchnb("explain", text, "-i", "b").stdout
    searchnb("configure", "--no-embeddings", "-i", "b")
    refused = searchnb("index", "rows.tsv", "--embeddings", vectors, "-i", "b", ok=False)
    assert "searchnb configure --embeddings" in refused.stderr
    searchnb("configure", "--embeddings", vectors, "-i", "b")
    assert Classifier.open(tmp_path / "b").classify(text).label == "food"


def test_a_command_loads_an_encoder(make, encoder):
    text = f"{disguised('food40')} {disguised('food41')}"
    path = make(ROWS, embeddings=encoder).path
    assert run("classify", text, "-i", path).stdout.startswith("food")


def test_the_estimator_takes_embeddings(vectors):
    from sklearn.base import clone

    from searchnb.sklearn import SearchNBClassifier

    labels, texts = zip(*ROWS, strict=True)
    model = clone(SearchNBClassifier(embeddings=vectors)).fit(texts, labels)
    assert pickle.loads(pickle.dumps(model)).score(TEXTS, [label for label, _ in UNSEEN]) > 0.8


def test_a_class_far_smaller_than_the_others_gains_where_it_leads(make, vectors, monkeypatch):
    rows = in_disguise(about(600, topics=("sport", "money", "travel")))
    rows += in_disguise(about(4, range(10), topics=("food",)))
    classifier, late = make(rows, embeddings=vectors), np.array([a == "food" for a, _ in UNSEEN])
    lifted = answers(classifier)[:, 0]
    monkeypatch.setattr("searchnb.methods.meaning.evidence._LIFT", 0)
    gains = lifted - answers(Classifier.open(classifier.path))[:, 0]
    assert gains.min() > -1e-3
    assert np.median(gains[late]) > 0 == np.median(gains[~late])


def test_a_published_encoder_carries_meaning_across_languages(make):
    pytest.importorskip("sentence_transformers", reason="the `encoder` extra is not installed")
    hub = pytest.importorskip("huggingface_hub")
    if not hub.try_to_load_from_cache(ENCODER, "modules.json"):
        pytest.skip(f"{ENCODER} has not been downloaded")
    rows = [("a", "主队晋级决赛"), ("a", "前锋打进两球"), ("b", "央行下调利率"), ("b", "股市大涨")]
    classifier = make(rows, embeddings=ENCODER)
    assert len(classifier.info()["embeddings"][0]["revision"]) == 40
    texts = ["The goalkeeper saved a penalty", "Bond yields are falling"]
    assert Classifier.open(classifier.path).classify_many(texts).labels == ["a", "b"]
