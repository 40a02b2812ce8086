"""The class indexes, as stock Whoosh sees them."""

import json
import math
import shutil
from pathlib import Path

import pytest
from whoosh import index, qparser, query

from searchnb import Classifier, InputError
from searchnb.store.schema import schema_for
from searchnb.text.analyzer import Analyzer, Settings, word_keys
from tests.helpers import NEWS, QUERIES, counts, made_up

ANALYZER = Analyzer(Settings())


def stock_indexes(classifier):
    return {
        json.loads((folder / "label.json").read_text())["content"]["label"]: index.open_dir(
            str(folder)
        )
        for folder in Path(classifier.path, "classes").iterdir()
    }


@pytest.fixture
def worn(make):
    """Several segments, some with deletions, and unequal classes."""
    classifier = make(NEWS + [("财经", text) for _, text in made_up(300)])
    classifier.add("财经", "银行又下调了利率")
    for row in (NEWS[0], NEWS[16], NEWS[23]):
        classifier.remove(*row)
    return classifier


def matches(ix, word):
    with ix.searcher() as searcher:
        return len(searcher.search(query.Term("text", word), limit=None))


def test_stock_whoosh_opens_searches_and_optimises(worn, tmp_path):
    ix = stock_indexes(worn)["财经"]
    copy = index.open_dir(shutil.copytree(ix.storage.folder, str(tmp_path / "copy")))
    copy.optimize()
    for each in (ix, copy):
        with each.searcher() as searcher:
            hits = searcher.search(qparser.QueryParser("text", each.schema).parse("下調 銀行"))
            assert {hit["text"] for hit in hits} == {"银行又下调了利率", "多家银行下调存款利率"}
            assert searcher.doc_count() == 315


def test_packed_segments_equal_those_of_the_stock_writer(make, tmp_path):
    texts = [text for _, text in made_up(700) + NEWS]
    ours = stock_indexes(make(("c", text) for text in texts))["c"]
    stock = index.create_in(str(tmp_path), schema_for(Settings()))
    with stock.writer() as writer:
        for text in texts:
            writer.add_document(text=text)

    def everything(ix):
        with ix.reader() as reader:
            terms = [
                (
                    (word, reader.doc_frequency("text", word), info.weight(), info.max_weight()),
                    (info.min_id(), info.max_id(), info.min_length(), info.max_length()),
                    list(reader.postings("text", word).items_as("frequency")),
                    list(reader.postings("text", word).all_ids()),
                )
                for word, info in reader.iter_field("text")
            ]
            lengths = [reader.doc_field_length(n, "text") for n in range(len(texts))]
            return terms, lengths, list(reader.all_stored_fields()), reader.field_length("text")

    def ranking(ix):
        with ix.searcher() as searcher:
            return [
                (h.docnum, h.score) for h in searcher.search(query.Term("text", "w1"), limit=None)
            ]

    assert everything(ours) == everything(stock)
    assert ranking(ours) == ranking(stock)


def test_word_counts_of_the_table_and_of_whoosh_are_equal(worn):
    table, indexes = counts(worn)[0], stock_indexes(worn)
    words = [*sorted({word for _, text in NEWS for word in ANALYZER.split(text)})[::3], "the"]
    for word, key in zip(words, word_keys(words).tolist(), strict=True):
        expected = {label: matches(ix, word) for label, ix in indexes.items()}
        assert worn.doc_frequencies(word) == expected
        assert {label: table.get((key, label), [0])[0] for label in indexes} == expected


@pytest.mark.parametrize("literal", [True, False])
def test_search_method_is_the_formula_on_plain_queries(worn, literal):
    indexes = stock_indexes(worn)
    sizes = {label: ix.doc_count() for label, ix in indexes.items()}
    mass = dict.fromkeys(indexes, 0)
    for label, text, _ in worn.documents():
        mass[label] += len(set(ANALYZER.split(text)))
    for text in [*QUERIES, NEWS[0][1] + "比赛"]:
        found = [
            {c: matches(ix, w) for c, ix in indexes.items()} for w in set(ANALYZER.split(text))
        ]
        odds = {c: (1 + sizes[c]) / (sum(sizes.values()) + 4) for c in indexes}
        for n in (n for n in found if any(n.values())):
            for c in indexes:
                scaled = 1 + n[c] * sum(mass.values()) / 4 / mass[c]
                odds[c] *= (1 + n[c]) / (sizes[c] + 4) if literal else scaled
        expected = {c: odds[c] / math.fsum(odds.values()) for c in odds}
        ours = worn.classify(text, method="search", literal=literal)
        assert ours.probabilities == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("银行 下调", {"银行又下调了利率", "多家银行下调存款利率"}),
        ('"银行下调"', {"多家银行下调存款利率"}),
        ('"下调银行"', set()),
        ("下调 NOT 存款", {"银行又下调了利率"}),
        ("門將 OR 红毯", {"俱乐部宣布签下年轻门将", "导演携主演亮相电影节红毯"}),
        ("马拉*", {"马拉松选手刷新赛会纪录"}),
        ("5g", {"5G网络覆盖全部乡镇"}),
        ("降息", set()),
        ("", set()),
        ("(((", set()),
    ],
)
def test_query_syntax(worn, text, expected):
    assert {hit.text for hit in worn.search(text)} == expected


def test_hits_are_ranked_highlighted_and_usable_as_ids(worn):
    hits = worn.search("电影 OR 上映", labels=["娱乐"])
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert {hit.text[a:b] for hit in hits for a, b in hit.highlights} == {"电影", "上映"}
    assert worn.relabel(id=hits[0].id, new="影视") == worn.remove(id=hits[1].id) == 1
    assert len(Classifier.open(worn.path).search("电影 OR 上映", labels=["娱乐"])) == len(hits) - 2
    with pytest.raises(InputError, match="no class"):
        worn.search("电影", labels=["无"])


def test_similar_documents_and_telling_words(news):
    assert news.explain("央行今天宣布降息").similar[0].text == "央行宣布降息释放流动性"
    assert "央行" in news.telling_words(5)["财经"]


def test_negative_queries_find_no_removed_document_and_fuzzy_ones_no_damage(worn):
    kept = {document.text for document in worn.documents()}
    for word in ("央行", "冠军", "the"):
        expected = {text for text in kept if word not in ANALYZER.split(text)}
        assert {hit.text for hit in worn.search(f"NOT {word}", limit=1000)} == expected
    assert worn.search("央行~1/3 OR 冠军") == worn.search("央行~1/2 OR 冠军") != []


@pytest.mark.parametrize(
    "query", ["银行", "银行 OR 冠军", '"央行 宣布"', "银*", "NOT 银行", "无此词"]
)
def test_passing_over_classes_without_the_words_changes_no_hit(make, monkeypatch, query):
    classifier = make(NEWS)
    expected = classifier.search(query)
    monkeypatch.setattr("searchnb.browsing.searching._MANY_CLASSES", 0)
    assert classifier.search(query) == expected
    assert expected or query == "无此词"
