"""Made-up embeddings for the tests: word vectors about a few topics, and a tiny encoder."""

import random

import numpy as np
import pytest

TOPICS, WORDS, DIMENSIONS = ("sport", "money", "food", "travel"), 60, 24
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def word_vectors(seed=0):
    """`sport0` to `sport59` lie around one point, and so on. `the0` to `the59` lie anywhere."""
    chance = np.random.default_rng(seed)
    centres = {topic: chance.normal(size=DIMENSIONS) for topic in TOPICS} | {"the": 0}
    return {
        f"{topic}{number}": (centre + 0.9 * chance.normal(size=DIMENSIONS)).astype("<f4").round(3)
        for number in range(WORDS)
        for topic, centre in centres.items()
    }


def as_text(vectors, header=True, end="\n"):
    size = len(next(iter(vectors.values())))
    lines = [f"{len(vectors)} {size}"] * header
    lines += [" ".join([word, *map(str, vector)]) for word, vector in vectors.items()]
    return "".join(line + end for line in lines).encode()


def about(count, words=range(WORDS), seed=0, topics=TOPICS):
    """Distinct rows, by turns about each topic, that use only these of its words."""
    chance, rows = random.Random(seed), {}
    while len(rows) < count:
        topic = topics[len(rows) % len(topics)]
        text = [f"{topic}{chance.choice(words)}" for _ in range(2)]
        text += [f"the{chance.randrange(WORDS)}" for _ in range(2)]
        rows.setdefault(" ".join(text), topic)
    return [(label, text) for text, label in rows.items()]


def disguised(word):
    """Spelled so that words of a topic share no letters that the counts could go by."""
    chance = random.Random(word)
    return "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=7))


def in_disguise(rows):
    return [(label, " ".join(map(disguised, text.split()))) for label, text in rows]


def disguised_vectors(seed=0):
    """The disguised words, and each topic's own name in the middle of its words."""
    vectors = {disguised(word): vector for word, vector in word_vectors(seed).items()}
    for topic in TOPICS:
        vectors[topic] = np.mean([vectors[disguised(f"{topic}{n}")] for n in range(WORDS)], axis=0)
    return vectors


def save_encoder(folder, seed=0):
    """A real sentence-transformers model, which takes the mean of the disguised words' vectors."""
    pytest.importorskip("sentence_transformers", reason="the `encoder` extra is not installed")
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    vectors = {"[UNK]": np.ones(DIMENSIONS, "f4")} | disguised_vectors(seed)
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(vectors)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    module = StaticEmbedding(tokenizer, np.array(list(vectors.values())))
    SentenceTransformer(modules=[module]).save(str(folder), create_model_card=False)
    return folder
