"""Chen et al., complement Naive Bayes on TF-IDF weights. Reconstructed from the paper's prose."""

from dataclasses import dataclass

from searchnb.methods.complement import Complement


@dataclass(frozen=True, kw_only=True)
class Tfwcnb(Complement):
    """The paper multiplies a word's weights within a class, which tends to zero. We sum.

    Below, V is 4. "ball" has an IDF of log(3 / 3) = 0, and each other word one of i = log(3 / 2).
    For sport, theta is 1 / (4 + i); for money, (1 + 2i/3) / (4 + 2i/3).
    The text weighs i too, so the odds are (0.2975 / 0.2270) ** i = 1.116.

    >>> from searchnb import Classifier
    >>> clf = Classifier.create("example")
    >>> _ = clf.add_many([("sport", "ball goal goal"), ("sport", "ball"), ("money", "bank fee")])
    >>> round(clf.classify("goal", method="tfwcnb").probability, 3)
    0.527
    """

    name = "tfwcnb"

    @property
    def uses_tfidf(self) -> bool:
        return True
