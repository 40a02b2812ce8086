import pytest

from searchnb import Classifier
from tests.helpers import NEWS

TEXT = "央行下调利率 ＯＫ"


@pytest.fixture
def corrected(make):
    """Three documents say that the text is about finance, and a correction says otherwise."""
    classifier = make([*NEWS, *(("财经", TEXT, f"{n}") for n in range(4))])
    classifier.relabel(id="0", new="体育")
    return classifier


def test_a_relabelled_text_gets_its_new_label(corrected, tmp_path):
    corrected.export(tmp_path / "news.snb")
    texts = [TEXT, "央行 下調利率ok", "利率下调央行 ok", "央行下调利率", ""]
    for classifier in corrected, Classifier.open(tmp_path / "news.snb"):
        assert classifier.classify_many(texts).labels == ["体育", "体育", "财经", "财经", None]
        assert classifier.classify(TEXT, min_probability=1).probability == 1
        assert classifier.classify(TEXT, labels=["财经", "科技"]).label == "财经"


def test_explain_says_that_a_correction_settled_it(corrected):
    why = corrected.explain(TEXT)
    assert (why.label, why.runner_up, why.corrected) == ("体育", "财经", True)
    assert not corrected.explain("央行下调利率").corrected


def test_leave_one_out_gets_no_help_from_a_correction(corrected):
    assert (TEXT, "体育", "财经") in [m[:3] for m in corrected.evaluate().mistakes(100)]
