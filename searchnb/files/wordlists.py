"""Files of user words and stop words."""

import re

from searchnb.files.decoding import lines
from searchnb.files.inputs import Source

# jieba's `word [frequency] [tag]`. jieba takes any last word in lower case for a tag, which would
# cut `machine learning` short; so after Latin letters, a tag alone must look like one of its own.
_ENTRY = re.compile(
    r"(.+?)(?:\s+([0-9]+)(?:\s+[a-z]+)?|(?<=[^\0-\u024f])\s+[a-z]+|\s+(?:[a-z]{1,2}|eng|nrt|nrfg))?"
    r"(?:\t.*)?"
)


def read_words(source: Source) -> list[str]:
    """A word on each line, as in jieba's user dictionaries.

    A word with the frequency 0, which is never to be kept whole, ends in a tab and `0`.
    """
    entries = (_ENTRY.fullmatch(line.strip()[:500]) for line in lines(source))
    return [e[1].strip() + "\t0" * (int(e[2] or 1) == 0) for e in entries if e]
