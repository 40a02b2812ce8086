"""The rivals, from raw text to answer. As a script, fastText's whole-process runs:

python bench/rivals.py train TRAIN.tsv.gz MODEL
python bench/rivals.py predict MODEL TEXT-OR-FILE
"""

import gzip
import os
import random
import sys
import tempfile
import unicodedata
from collections.abc import Callable
from typing import Any

import rjieba

Rows = list[tuple[str, str]]

TUNED = {"epoch": 10, "lr": 0.5, "wordNgrams": 2, "minn": 1, "maxn": 3, "dim": 50}


def normalise(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def words(text: str) -> list[str]:
    return [word for word in rjieba.cut(normalise(text), False) if not word.isspace()]


def _line(text: str) -> str:
    return " ".join(rjieba.cut(normalise(text), False)).replace("\n", " ")


class FastText:
    def __init__(self, model: Any) -> None:
        self.model = model

    @classmethod
    def train(cls, rows: Rows, settings: dict[str, Any]) -> FastText:
        import fasttext

        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            for label, text in random.Random(0).sample(rows, len(rows)):
                file.write(f"__label__{label} {_line(text)}\n")
            file.flush()
            return cls(fasttext.train_supervised(file.name, thread=10, verbose=0, **settings))

    def predict(self, texts: list[str]) -> list[str]:
        return [best[0][9:] for best in self.model.predict([_line(text) for text in texts])[0]]

    def predict_one(self, text: str) -> str:
        """The binding itself: the wrapper's single call is slower, and fails under numpy 2."""
        return str(self.model.f.predict(_line(text) + "\n", 1, 0.0, "strict")[0][1][9:])


def _pipeline(rows: Rows, *steps: Any) -> Any:
    from sklearn.pipeline import make_pipeline

    return make_pipeline(*steps).fit([text for _, text in rows], [label for label, _ in rows])


def naive_bayes(rows: Rows, cut: Callable[[str], list[str]] = words) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB

    return _pipeline(rows, CountVectorizer(analyzer=cut), MultinomialNB())


def svm(rows: Rows, characters: int) -> Any:
    """On sublinear TF-IDF of words and pairs, and of character n-grams up to this length."""
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
    from sklearn.pipeline import make_union
    from sklearn.svm import LinearSVC

    parts = [CountVectorizer(tokenizer=words, token_pattern=None, ngram_range=(1, 2))]
    if characters:
        parts.append(
            CountVectorizer(analyzer="char", preprocessor=normalise, ngram_range=(1, characters))
        )
    return _pipeline(
        rows, make_union(*parts), TfidfTransformer(sublinear_tf=True), LinearSVC(random_state=0)
    )


def main(verb: str, first: str, second: str) -> None:
    import fasttext

    if verb == "train":
        with gzip.open(first, "rt", encoding="utf-8", newline="\n") as file:
            rows = [(a, b) for a, _, b in (line.rstrip("\n").partition("\t") for line in file)]
        FastText.train(rows, TUNED).model.save_model(second)
    elif os.path.isfile(second):
        with open(second, encoding="utf-8") as file:
            print(*FastText(fasttext.load_model(first)).predict(file.read().splitlines()), sep="\n")
    else:
        print(FastText(fasttext.load_model(first)).predict_one(second))


if __name__ == "__main__":
    main(*sys.argv[1:])
