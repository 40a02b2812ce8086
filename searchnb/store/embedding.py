"""What a collection's settings say of an embedding."""

import re
from typing import Any, NamedTuple

import numpy as np

WORD_VECTORS, ENCODER = "word vectors", "encoder"
MOST_DIMENSIONS = 4096
_PROBE_TOLERANCE = 5e-4  # processors round differently, by far less than this


class Embedding(NamedTuple):
    kind: str
    model: str  # the name of the file of word vectors, or an encoder's name or folder
    dimensions: int
    identity: str  # 16 hex digits, which name its files in the collection
    revision: str | None = None  # of an encoder on Hugging Face
    checksum: int = 0  # of an encoder's weights
    probe: tuple[float, ...] = ()  # part of what an encoder makes of some fixed texts
    inner: int = 0  # so many of an encoder's dimensions, the last, are of a layer within it

    @property
    def attachment(self) -> str | None:
        """The name under which a collection keeps its table of word vectors."""
        return f"words_{self.identity}" if self.kind == WORD_VECTORS else None

    @property
    def outer(self) -> int:
        """The dimensions that are the model's own output."""
        return self.dimensions - self.inner

    def as_dict(self) -> dict[str, Any]:
        shown = {**self._asdict(), "probe": list(self.probe)}
        return {name: value for name, value in shown.items() if value}

    @classmethod
    def from_dict(cls, content: Any) -> Embedding:
        """A ValueError or a TypeError means that it is not sound."""
        raw = cls(**content)
        if not (
            raw.kind in (WORD_VECTORS, ENCODER)
            and re.fullmatch("[0-9a-f]{16}", raw.identity)
            and re.fullmatch("[0-9a-f]*", raw.revision or "")
            and type(raw.dimensions) is type(raw.inner) is int
            and 0 <= raw.inner < raw.dimensions <= MOST_DIMENSIONS
        ):
            raise ValueError(content)
        return raw._replace(model=str(raw.model), probe=tuple(map(float, raw.probe)))

    def same_model(self, other: Embedding) -> bool:
        """Whether both give the same vectors, wherever their files are."""
        if WORD_VECTORS in (self.kind, other.kind):
            return self.identity == other.identity
        ours, theirs = ((e.checksum, e.dimensions, len(e.probe)) for e in (self, other))
        return ours == theirs and np.allclose(self.probe, other.probe, 0, _PROBE_TOLERANCE)
