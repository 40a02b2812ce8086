"""From what a user names as `embeddings` to the settings and the tables that stand for it."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from searchnb.errors import InputError
from searchnb.store.embedding import Embedding
from searchnb.vectors.compacting import compacted
from searchnb.vectors.embedder import Embedder, WordEmbedder
from searchnb.vectors.encoder import named_encoder
from searchnb.vectors.words import WordTable

Model = str | os.PathLike[str]

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FILE_ENDING = re.compile(r"\.(vec|txt|bin|word|w2v|gz|tgz|bz2|xz|zst|zip|tar)$", re.IGNORECASE)


class Chosen(NamedTuple):
    """Models that have been read or loaded, and the tables of the word vectors among them."""

    embeddings: list[Embedding]
    tables: dict[str, WordTable]  # by the name of their attachment

    def settings(self, kept: Sequence[Embedding] = ()) -> tuple[dict[str, Any], ...]:
        """A model that is among those `kept` keeps its identity, and with it its vectors."""
        return tuple(
            next(filter(new.same_model, kept), new)
            ._replace(model=new.model, revision=new.revision)
            .as_dict()
            for new in self.embeddings
        )


def _choose(model: Model) -> tuple[Embedding, WordTable | None]:
    name = os.path.expanduser(model)
    if os.path.isfile(name):
        return compacted(name)
    on_hub = isinstance(model, str) and _HUB_NAME.fullmatch(name) and not _FILE_ENDING.search(name)
    if not on_hub and not os.path.isdir(name):
        raise InputError(
            f"no file or folder {name!r}; embeddings are a file of word vectors, "
            "an encoder's folder, or its full name on Hugging Face, such as OWNER/MODEL"
        )
    return named_encoder(name).embedding, None


def choose_embeddings(models: Model | Iterable[Model]) -> Chosen:
    """Read or load each model. One that is named twice counts once."""
    chosen = Chosen([], {})
    for model in (
        models if isinstance(models, Iterable) and not isinstance(models, str) else [models]
    ):
        if not isinstance(model, str | os.PathLike):
            raise InputError(f"embeddings must be paths or names, not {type(model).__name__}")
        embedding, table = _choose(model)
        if not any(map(embedding.same_model, chosen.embeddings)):
            chosen.embeddings.append(embedding)
            if table and embedding.attachment:
                chosen.tables[embedding.attachment] = table
    return chosen


def taken_from(embedders: Sequence[Embedder]) -> Chosen:
    """Those of another collection. No encoder is loaded, and so none is downloaded."""
    words = (embedder for embedder in embedders if isinstance(embedder, WordEmbedder))
    tables = {str(embedder.embedding.attachment): embedder.table for embedder in words}
    return Chosen([embedder.embedding for embedder in embedders], tables)


def recorded_name(model: str) -> str:
    """What a collection's settings call a model that is named so."""
    name = os.path.expanduser(model)
    if os.path.isdir(name):
        return os.path.abspath(name)
    return os.path.basename(name) if os.path.isfile(name) else name
