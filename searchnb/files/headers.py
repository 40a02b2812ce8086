"""The names that people and programs give to columns."""

import re
import unicodedata
from collections.abc import Sequence

DUMP_ID = "searchnb_id"  # an `id` column is often a mere row number, so only this one is trusted
LABELLED_BY = "labelled_by"  # in the table of a pool: "person" or "model"
TITLE_ROWS = 12  # how far down a header may stand

# An earlier pattern wins over a later one. Two columns that match one pattern are ambiguous.
_PATTERNS = {
    "label": [
        "labels?|标签|標籤",
        "class|category|类别|類別|分类|分類|类目|類目",
        "cat|intent|topic|sentiment|tag|type|target|y|类型|類型|意图|意圖|情感|主题|主題",
        "classes|categories|cats|intents|topics|tags",
        r"[a-z_]{1,16}_(label|class|category)|(label|class|category)_(name|text|index|id)"
        r"|\w{1,3}(标签|標籤|类别|類別|分类|分類)",
    ],
    "body": [
        "texts?|文本",
        "content|body|内容|內容|正文",
        "sentence|review|comment|query|question|message|utterance|document|description|tweet"
        "|句子|评论|評論|问题|問題|描述",
        "abstract|summary|article|data|摘要|简介|簡介",
        r"[a-z_]{1,16}_(text|body|content|description)|\w{1,3}(文本|内容|內容|正文|描述)",
    ],
    "title": ["title|headline|标题|標題", "subject", r"[a-z_]{1,16}_title|\w{1,3}(标题|標題)"],
    "correction": [
        r"(new|correct(ed)?|true|final|gold|human|manual|fixed|reviewed)_?(labels?|class|category)"
        r"|correct(ed|ion)|(正确|正確|人工|修正|更正|纠正|修改|最终|真实|新)\w{0,2}(标签|標籤|类别|類別|分类|分類)"
        r"|修正|更正|纠正|人工标注"
    ],
    "numbered label": [r"(label|class|category|tag|标签|標籤|类别|類別)_?\d+"],
}
_NAMES = {role: [re.compile(p).fullmatch for p in patterns] for role, patterns in _PATTERNS.items()}
_NUMBERED = re.compile(r"(|v|x|col_?|column_?|field_?|unnamed:_|列)(\d{1,5})")


def plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell[:80]).strip().casefold().replace(" ", "_")


def called(cells: Sequence[str], name: str) -> list[int]:
    """The columns with exactly this name, or else with it in another case or width."""
    exact = [i for i, cell in enumerate(cells) if cell == name]
    return exact or [i for i, cell in enumerate(cells) if plain(cell) == plain(name)]


def named(cells: Sequence[str], role: str) -> list[int]:
    """The columns with a familiar name for this role. A `text` is a body, or else a title."""
    if role == "text":
        return named(cells, "body") or named(cells, "title")
    names = list(map(plain, cells))
    matches = ([i for i, name in enumerate(names) if match(name)] for match in _NAMES[role])
    return next(filter(None, matches), [])


def title_of(cells: Sequence[str], body: int) -> list[int]:
    """`review_title` goes with `review_body`, but `job_title` does not go with `text`."""
    name, titles = plain(cells[body]), named(cells, "title")
    prefixes = (re.sub("(title|headline|subject|标题|標題)$", "", plain(cells[i])) for i in titles)
    return [i for i, p in zip(titles, prefixes, strict=True) if i != body and name.startswith(p)][
        :1
    ]


def is_numbered(cells: Sequence[str]) -> bool:
    """Whether this is the header that a program writes for unnamed columns: 0,1 or V1,V2."""
    found = [_NUMBERED.fullmatch(plain(cell)) for cell in cells if cell.strip()]
    pairs = [(match[1], int(match[2]) - i) for i, match in enumerate(found) if match]
    alike = len(pairs) == len(found) > 1 and len(set(pairs)) == 1
    return alike and pairs[0][1] <= bool(pairs[0][0])


def answer_columns(cells: Sequence[str]) -> list[int]:
    """The columns that `classify` added: each `label` with the `probability` after it."""
    names = list(map(plain, cells))
    return [
        column
        for i, name in enumerate(names[:-1])
        if re.fullmatch(r"(predicted_)*labels?(_\d+)?", name)
        and re.fullmatch(r"(predicted_)*probabilit(y|ies)(_\d+)?", names[i + 1])
        for column in (i, i + 1)
    ]
