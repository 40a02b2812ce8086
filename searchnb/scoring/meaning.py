"""Stacks the evidence of a collection's embeddings on that of its words."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from searchnb.collection.building import hash_texts
from searchnb.collection.corpus import Corpus
from searchnb.collection.near_copies import near_copies
from searchnb.collection.tables import SPACES
from searchnb.collection.views import LeftOut
from searchnb.documents import NO_CLASS
from searchnb.errors import DamageError
from searchnb.methods.base import Parameters
from searchnb.methods.meaning.calibration import Calibration
from searchnb.methods.meaning.evidence import (
    Absent,
    Classes,
    ClassEvidence,
    Evidence,
    name_directions,
)
from searchnb.methods.meaning.means import Space
from searchnb.methods.meaning.neighbours import MOST_NEIGHBOURS, Neighbours, fair_share
from searchnb.runtime.arrays import Array, owners, unique
from searchnb.scoring.stacking import Attachment, FurtherEvidence
from searchnb.store.embedding import ENCODER, Embedding
from searchnb.text.analyzer import Analyzer
from searchnb.text.features import CLASS_MASK
from searchnb.vectors.embedder import Embedder, EncoderEmbedder, WordEmbedder, name_of, text_keys
from searchnb.vectors.scaling import squared_lengths, unit
from searchnb.vectors.words import WordTable

_ENCODER_BATCH = 200_000  # characters; an encoder sorts them by length, and so pads less


def classes_of(corpus: Corpus, embedder: Embedder) -> Classes:
    """What the tables hold for one embedding, by the position of each class."""

    def read() -> Classes:
        run = corpus.table(embedder.sums).merged()
        sums = np.zeros((len(corpus.labels), embedder.sums.columns), np.int64)
        sums[corpus.cells(run._replace(values=run.values[:, :1])).classes] = run.values
        # An encoder's inner layer tells languages apart, and a name may be in another one.
        outer, spelled = embedder.embedding.outer, list(map(name_of, corpus.labels))
        names = embedder.documents(spelled) * (np.arange(sums.shape[1] - 1) < outer)
        names = name_directions(names, names.any(axis=1) & (np.array(corpus.labels) != NO_CLASS))
        if not isinstance(embedder, EncoderEmbedder):
            return Classes(sums[:, 0], sums[:, 1:], names)
        members = corpus.table(embedder.members).merged()
        classes = corpus.cells(members).classes
        chosen = fair_share(classes, MOST_NEIGHBOURS)
        keys = members.keys[chosen]
        neighbours = embedder.stored(keys & ~CLASS_MASK, outer), classes[chosen], keys
        return Classes(sums[:, 0], sums[:, 1:], names, neighbours)

    return corpus.memo((Classes, embedder.embedding.identity), read)


def absent_with(corpus: Corpus, groups: Array, known: dict[int, str]) -> list[Absent]:
    """For each embedding, the documents of these groups.

    `known` has texts by their hash, and spares fetching a document that is alone in its group.
    """
    numbers = unique(groups)
    starts, members = near_copies(corpus).members(numbers)
    places = owners(starts)
    texts = [known.get(text_hash, "") for text_hash in members.text_hashes.tolist()]
    shared = np.flatnonzero(np.diff(starts)[places] > 1)
    for place, document in zip(shared.tolist(), corpus.fetch(members.take(shared)), strict=True):
        texts[place] = document.text
    cells = text_keys(texts) | corpus.slots[members.classes]
    return [
        Absent(numbers[places], members.classes, embedder.documents(texts), cells)
        for embedder in corpus.embedders
    ]


def terms(scores: Array, multi_label: bool) -> Array:
    """What is weighed of one embedding's kinds of evidence: (texts, terms, classes).

    With several labels no softmax compares the classes, so the gaps to the best are added.
    """
    return np.hstack([scores, scores - scores.max(2, keepdims=True)]) if multi_label else scores


def takes_constant(labels: list[str], multi_label: bool) -> Array:
    """The classes whose score gets the stack's constant.

    Documents of no class are not alike, so their mean and their neighbours undersell them.
    """
    return np.array([multi_label or label == NO_CLASS for label in labels])


class Stack(NamedTuple):
    """How the scores of the words and of the embeddings are added."""

    # The words', a constant, and then one for each term of each embedding. With one label for
    # each text, the constant goes to the documents of no class alone.
    weights: list[float]
    calibration: Calibration | None  # None with several labels

    @classmethod
    def of(cls, content: Any, evidence: Sequence[Evidence]) -> Stack:
        """A ValueError or a TypeError means that it is not sound."""
        weights, calibration = cls(**content)
        kinds = sum(own.kinds for own in evidence)
        if len(weights) != 2 + kinds * (1 if calibration else 2):
            raise ValueError(weights)
        if calibration:
            calibration = Calibration(*(float(n) for n in calibration if n is not None))
        return cls(list(map(float, weights)), calibration)


class Meaning(FurtherEvidence):
    """`stack` is a `Stack` as it is stored."""

    def __init__(
        self,
        embedders: Sequence[Embedder],
        evidence: Sequence[Evidence],
        stack: Any,
        labels: list[str],
    ) -> None:
        self.embedders, self.evidence, self._stack = embedders, evidence, Stack.of(stack, evidence)
        self.word_weight, constant, *others = self._stack.weights
        self._one_label = bool(self._stack.calibration)
        self._constant = np.float32(constant) * takes_constant(labels, not self._one_label)
        ends = np.cumsum([own.kinds for own in evidence]) * (1 if self._one_label else 2)
        self._weights = np.split(np.array(others, np.float32), ends[:-1])
        self._lifted = [self._one_label and own.lifts.any() for own in evidence]
        if any(isinstance(embedder, EncoderEmbedder) for embedder in embedders):
            self.batch = _ENCODER_BATCH

    def _added(self, vectors: list[Array], scores: list[Array]) -> tuple[Array, Array]:
        """What meaning adds to each score, and whether each text has any."""
        total: Any = self._constant
        known: Any = False
        for number, kinds in enumerate(scores):
            added = self._weights[number] @ terms(kinds, not self._one_label)
            if self._lifted[number]:
                seconds = np.partition(kinds[:, 0], -2, axis=1)[:, -2:-1]
                lifts = self.evidence[number].lifts * (self.word_weight / len(scores))
                added += np.maximum(kinds[:, 0] - seconds, 0) * lifts
            present = squared_lengths(vectors[number]) > 0
            total, known = total + added * present[:, None], known | present
        return total, known

    def _added_to_new(self, texts: Sequence[str], codes: Array) -> tuple[Array, Array]:
        vectors = [embedder.vectors(texts, codes) for embedder in self.embedders]
        scores = [kind.scores(own) for kind, own in zip(self.evidence, vectors, strict=True)]
        return self._added(vectors, scores)

    def added(self, texts: Sequence[str], codes: Array) -> Array:
        return self._added_to_new(texts, codes)[0]

    def _join(self, rows: Array, texts: Sequence[str], added: Array, known: Array) -> None:
        total, calibration = rows[:, :-1] * self.word_weight + added, self._stack.calibration
        rows[:, :-1] = calibration.apply(total) if calibration else total
        # An encoder gives a vector to anything, but marks alone mean nothing.
        for text in rows[:, -1].nonzero()[0].tolist():
            if known[text] and any(map(str.isalnum, texts[text])):
                rows[text, -1] = 0

    def stack(self, rows: Array, texts: Sequence[str], codes: Array) -> None:
        self._join(rows, texts, *self._added_to_new(texts, codes))

    def stack_left_out(self, rows: Array, texts: Sequence[str], views: LeftOut) -> None:
        raise NotImplementedError("an export has no documents to leave out")

    def attachments(self, room: int | None = None) -> dict[str, Attachment]:
        share = None if room is None else room // len(self.embedders)
        attachments = {
            f"embedding-{number}": _attachment(embedder, self.evidence[number], share)
            for number, embedder in enumerate(self.embedders)
        }
        settings = {"stack": self._stack._asdict(), "embeddings": list(attachments)}
        return {
            "meaning": Attachment(settings, {}),
            **attachments,
        }


def pack_spaces(spaces: Sequence[Space]) -> bytes:
    parts = (part for space in spaces for part in space if part is not None)
    return b"".join(np.asarray(part, "<f4").tobytes() for part in parts)


def unpack_spaces(data: Any, embedders: Sequence[Embedder]) -> list[Space]:
    numbers, spaces = np.frombuffer(data, "<f4"), []
    for embedding in (embedder.embedding for embedder in embedders):
        size, encoder = embedding.dimensions, embedding.kind == ENCODER
        ends = np.cumsum([size, size * size, 1, encoder * size * size])
        centre, precision, noise, matrix, numbers = np.split(numbers, ends)
        boundaries = matrix.reshape(size, size) if encoder else None
        spaces.append(Space(centre, precision.reshape(size, size), noise.item(), boundaries))
    return spaces


class CorpusMeaning(Meaning):
    def __init__(self, corpus: Corpus, parameters: Parameters) -> None:
        self._corpus, embedders = corpus, corpus.embedders
        try:
            spaces = unpack_spaces(corpus.fitted_data(parameters, SPACES), embedders)
            self._classes = [
                ClassEvidence(classes_of(corpus, embedder), space)
                for embedder, space in zip(embedders, spaces, strict=True)
            ]
            evidence = [classes.evidence for classes in self._classes]
            super().__init__(embedders, evidence, parameters["meaning"], corpus.labels)
        except ValueError, TypeError, KeyError:
            raise DamageError("the fit of the embeddings cannot be read") from None

    def stack_left_out(self, rows: Array, texts: Sequence[str], views: LeftOut) -> None:
        corpus = views.corpus
        text_hashes = hash_texts(corpus.analyzer, texts)
        groups = near_copies(corpus).of(text_hashes)
        absent = absent_with(corpus, groups, dict(zip(text_hashes.tolist(), texts, strict=True)))
        vectors = [unit(embedder.documents(texts)) for embedder in self.embedders]
        each = zip(self._classes, vectors, absent, strict=True)
        scores = [classes.left_out(own, groups, gone) for classes, own, gone in each]
        self._join(rows, texts, *self._added(vectors, scores))


def _attachment(embedder: Embedder, evidence: Evidence, room: int | None) -> Attachment:
    """To fit `room` bytes, the rarer words or some of the neighbours are dropped."""
    arrays = {name: getattr(evidence, name) for name in ("centre", "axes", "offsets", "lifts")}
    if isinstance(embedder, WordEmbedder):
        arrays |= (embedder.table if room is None else embedder.table.within(room)).arrays
    elif neighbours := evidence.neighbours:
        most = MOST_NEIGHBOURS if room is None else room // neighbours.stored[0].nbytes
        kept = fair_share(neighbours.classes, most)
        arrays |= {"neighbours": neighbours.stored[kept], "classes": neighbours.classes[kept]}
    return Attachment(embedder.embedding.as_dict(), arrays)


def _exported(attachment: Attachment, width: int, analyzer: Analyzer) -> tuple[Embedder, Evidence]:
    embedding, arrays = Embedding.from_dict(attachment.settings), attachment.arrays
    size = embedding.dimensions
    evidence = Evidence(
        arrays["centre"].reshape(size),
        arrays["axes"].reshape(3 + (embedding.kind == ENCODER), width, size),
        arrays["offsets"].reshape(width),
        arrays["lifts"].reshape(width),
    )
    if embedding.kind != ENCODER:
        vectors = arrays["vectors"].reshape(-1, size)
        table = WordTable(arrays["keys"], arrays["rows"], arrays["weights"], vectors)
        return WordEmbedder(embedding, analyzer, lambda: table), evidence
    classes = np.arange(width)[arrays["classes"]].ravel()
    stored = arrays["neighbours"].reshape(len(classes), embedding.outer)
    neighbours = Neighbours(stored, classes, width, evidence.centre)
    return EncoderEmbedder(embedding, analyzer), evidence._replace(neighbours=neighbours)


def exported_meaning(
    attachments: Mapping[str, Attachment], labels: list[str], analyzer: Analyzer
) -> Meaning:
    settings = attachments["meaning"].settings
    pairs = (_exported(attachments[name], len(labels), analyzer) for name in settings["embeddings"])
    embedders, evidence = zip(*pairs, strict=True)
    return Meaning(embedders, evidence, settings["stack"], labels)
