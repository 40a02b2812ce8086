"""How a fit allows for texts of no class, which are commoner in use than in the collection."""

import numpy as np

from searchnb.collection.corpus import Corpus
from searchnb.documents import NO_CLASS
from searchnb.runtime.arrays import Array

# People add a few examples of such texts, and seldom in their true share. So the fit reckons with
# at least this share of them, but with no more than so many times their own.
_LEAST_SHARE, _MOST_TIMES = 0.06, 4
# They have little in common, and win by what only a fit can find, such as a bias that has to rise
# as they come. Fewer than so many catch little either way.
FEWEST_STRAYS = 10


def handicaps(corpus: Corpus) -> Array:
    """What to take from each class's log-odds in the loss. The fit then gives it back as bias."""
    amounts = np.zeros(len(corpus.labels))
    if corpus.labels[:1] == [NO_CLASS]:
        share = max(corpus.sizes[0], 1) / max(corpus.sizes.sum(), 1)
        amounts[0] = np.log(np.clip(_LEAST_SHARE / share, 1, _MOST_TIMES))
    return amounts
