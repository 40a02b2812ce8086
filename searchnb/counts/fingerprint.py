"""Notices when the same text would be counted otherwise, which would make subtraction inexact."""

import zlib
from functools import cache, lru_cache

import numpy as np

from searchnb.counts.signatures import signatures
from searchnb.counts.statistics import STATISTICS
from searchnb.text.analyzer import Analyzer, Settings
from searchnb.text.features import SCRIPTS

# Already cut into words. It has every kind of feature, and passes the caps on repeats and on
# distant pairs.
_PROBE = (
    "长江\0大桥\0,\0한국 😀 caf\0é" + " a" * 17 + " b c d e f g h i j k l m n o p q r s t uv wxy"
)


def fingerprint(analyzer: Analyzer) -> tuple[int, int]:
    """Of the dictionaries, and of searchnb's own way from words to counts."""
    return analyzer.fingerprint, _with_user_words(analyzer)


@lru_cache(maxsize=8)
def _with_user_words(analyzer: Analyzer) -> int:
    """A segmenter alone cuts through spaces and symbols, so keeping such words whole is ours."""
    odd = [word for word in analyzer.settings.user_words if not word.isalnum()][:20]
    cut = analyzer.codes(odd).tobytes() if odd else b""
    return zlib.crc32(cut, _of_counting())


@cache
def _of_counting() -> int:
    analyzer = Analyzer(Settings("whitespace"))
    codes = np.frombuffer(_PROBE.encode("utf-32-le"), "<i4")
    checksum = zlib.crc32(SCRIPTS.tobytes())
    for statistic in STATISTICS.values():
        # A lone word has all the mass, so it shows the units that rounding hides in the rest.
        for probe, kinds in ((codes, statistic.kinds), (codes[:2], 1)):
            for array in statistic.count(analyzer.features(probe, 1, kinds), np.zeros(1, np.int64)):
                checksum = zlib.crc32(array.astype("<i8").tobytes(), checksum)
    return zlib.crc32(signatures(codes[:9], 1).astype("<i8").tobytes(), checksum)
