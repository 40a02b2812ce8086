"""Chen et al., complement Naive Bayes on TF-IDF weights. Reconstructed from the paper's prose."""

from dataclasses import dataclass

from searchnb.methods.complement import Complement


@dataclass(frozen=True, kw_only=True)
class Tfwcnb(Complement):
    """The paper multiplies a word's weights within a class, which tends to zero. We sum."""

    name = "tfwcnb"

    @property
    def uses_tfidf(self) -> bool:
        return True
