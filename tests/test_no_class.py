import numpy as np
import pytest

from searchnb import Classifier, CollectionError, InputError
from tests.embeddings import about, as_text, disguised, disguised_vectors, in_disguise
from tests.helpers import NEWS, QUERIES, corpus

CHATTER = [
    "你好呀在吗",
    "你好请问有人吗",
    "在吗在吗哈哈",
    "哈哈谢谢你",
    "谢谢再见",
    "早上好呀朋友",
    "晚安朋友再见",
]


@pytest.fixture
def desk(make):
    return make([*NEWS, *(([], text) for text in CHATTER)])


def test_each_lack_of_an_answer_has_its_reason(desk, tmp_path):
    desk.export(tmp_path / "desk.snb")
    for classifier in desk, Classifier.open(tmp_path / "desk.snb"):
        found = classifier.classify_many([QUERIES[0], "你好朋友在吗", "龘"])
        assert found.labels == ["财经", None, None]
        assert found.reasons == [p.reason for p in found] == [None, "no_class", "nothing_known"]
        assert found.classes == classifier.labels == sorted({label for label, _ in NEWS})
        assert found.confidence.tolist() == [p.probability for p in found]
        assert found.probabilities[1].sum() < 0.5  # the rest is the chance of no class
        assert classifier.classify(QUERIES[4], min_probability=0.999).reason == "too_unsure"
        assert classifier.classify("你好朋友在吗", labels=["体育"]).reason == "no_class"
        assert found[1].as_dict(2)["reason"] == "no_class"
    with pytest.raises(InputError, match="no class ''"):
        desk.classify("你好", labels=[""])


@pytest.mark.parametrize("method", ["search", "multinomial", "complement", "tfwcnb"])
def test_every_method_knows_texts_of_no_class(desk, method):
    assert desk.classify("你好朋友在吗", method=method).reason == "no_class"


def test_no_answer_is_right_for_a_text_of_no_class(desk):
    tests = [([], "你好朋友"), ([], QUERIES[0]), ("体育", QUERIES[1]), ("体育", "谢谢再见")]
    result = desk.evaluate(tests)
    assert result.right.tolist() == [True, False, True, False]
    assert result.no_class == {"texts": 2, "caught": 1}
    assert result.per_class["财经"]["precision"] == 0
    assert result.confusion[-1].sum() == 2
    assert result.mistakes(5)[0][1:3] == ("(no class)", "财经")
    assert "(no class)" in result.html()
    assert desk.evaluate().no_class["texts"] == desk.evaluate(folds=2).no_class["texts"] == 7
    assert desk.evaluate(tests[:1]).as_dict()["accuracy"] == 1
    with pytest.raises(InputError, match="multi-label"):
        desk.evaluate([(["体育", "财经"], "球队上市")])


def test_audit_suggests_a_class_or_none(desk):
    desk.add_many([("体育", "你好朋友谢谢你在吗"), ([], "央行宣布下调银行利率")])
    suspects = {s.text: (s.label, s.suggestion) for s in desk.audit()}
    assert suspects["你好朋友谢谢你在吗"] == ("体育", ())
    assert suspects["央行宣布下调银行利率"] == ((), "财经")


def test_explain_gives_the_reason_and_the_closest_class(desk):
    why = desk.explain("你好朋友在吗")
    assert (why.label, why.reason, why.similar[0].label) == (None, "no_class", ())
    assert why.winner == desk.classify("你好朋友在吗").top(1)[0][0]


def test_one_class_and_its_absence_are_enough(make):
    classifier = make([([], text) for text in CHATTER])
    with pytest.raises(CollectionError, match="has a class"):
        classifier.classify("你好")
    classifier.add_many(row for row in NEWS if row[0] == "财经")
    assert classifier.classify_many([QUERIES[0], "你好朋友"]).labels == ["财经", None]


def caught(classifier, texts):
    return classifier.classify_many(texts).reasons.count("no_class") / len(texts)


def test_texts_of_no_class_count_as_soon_as_they_are_added_or_removed(make):
    """They are too few here for the collection's growth to bring on a fit."""
    rows = corpus("clinc150", "train")
    classes = {label for label, _ in rows[::300]}
    rows = [row for row in rows if row[0] in classes]
    strays = [text for _, text in corpus("clinc150", "out_of_scope")]
    known, unseen = [((), text) for text in strays[:250:3]], strays[1:250:3]
    classifier = make(rows)
    classifier.add_many(known)
    assert caught(classifier, unseen) == caught(make([*rows, *known]), unseen) > 0.6
    classifier.remove_many(known[10:])
    assert caught(classifier, unseen) == caught(make([*rows, *known[:10]]), unseen) < 0.6


def test_an_embedding_does_not_undersell_texts_of_no_class(make, tmp_path):
    """Each is about one of many other things, so their mean is close to none of them."""
    chance, vectors = np.random.default_rng(0), disguised_vectors()
    others = {disguised(f"x{n}"): chance.normal(size=24).astype("f4") * 1.4 for n in range(400)}
    (path := tmp_path / "words.vec").write_bytes(as_text(vectors | others))
    ends = [text.partition(" ")[2] for _, text in in_disguise(about(400, seed=3))]
    strays = [f"{word} {end}" for word, end in zip(others, ends, strict=True)]
    classifier = make([*in_disguise(about(800)), *(((), t) for t in strays[:20])], embeddings=path)
    classifier.export(tmp_path / "model.snb")
    exported = Classifier.open(tmp_path / "model.snb")
    assert caught(classifier, strays[20:]) == caught(exported, strays[20:]) > 0.7
    assert caught(classifier, [text for _, text in in_disguise(about(200, seed=5))]) < 0.03
