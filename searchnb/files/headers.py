"""The names that people give to columns of labels and of texts."""

import unicodedata

# An earlier group of names wins over a later one. Two columns in one group are ambiguous.
_NAMES = {
    "label": [
        "label labels 标签 標籤",
        "class category 类别 類別 分类 分類 类目 類目",
        "cat intent topic sentiment tag type target y 类型 類型 意图 意圖 情感 主题 主題",
    ],
    "text": [
        "text texts 文本",
        "content sentence title headline review comment query question message utterance body "
        "document description tweet 内容 內容 标题 標題 正文 句子 评论 評論 问题 問題 描述",
    ],
}
TITLE_ROWS = 12  # how far down a header may stand


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell[:80]).strip().casefold().replace(" ", "_")


def named(cells: list[str], role: str, given: str | None) -> list[int]:
    """The columns with the given name, or else with a familiar name for this role."""
    plain = list(map(_plain, cells))
    groups = [[_plain(given)]] if given else map(str.split, _NAMES[role])
    matches = ([i for i, cell in enumerate(plain) if cell in group] for group in groups)
    return next(filter(None, matches), [])
