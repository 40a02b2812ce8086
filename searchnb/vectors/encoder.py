"""Sentence encoders, through sentence-transformers, which is imported only when one is loaded."""

import hashlib
import os
import sys
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from searchnb.errors import CollectionError, InputError
from searchnb.runtime.arrays import Array
from searchnb.runtime.locking import CacheLock, loading
from searchnb.store.embedding import ENCODER, MOST_DIMENSIONS, Embedding
from searchnb.vectors.scaling import unit

# The weights do not show a change of tokenizer, pooling, prompt or length limit. These texts do.
_PROBES = ["央行宣布降息，股市應聲上漲。", "Where is my NEW card?", " ".join(map(str, range(300)))]
_PROBED_DIMENSIONS = 6
_LONGEST_TEXT = 50_000  # characters; far more than any encoder reads, but it would tokenize all
_SHOWN_FROM = 500  # texts; fewer need no progress bar
_INNER_LENGTH = 1.5  # beside an output of length one; inner vectors differ less from each other
_loading = CacheLock()


class Encoder:
    """A loaded model, on a GPU if there is one. Threads may share it.

    A model's output keeps what paraphrases share, and little of a text's topic and wording. So the
    mean of the layer a third of the way up, which costs nothing more, is put behind it.
    """

    def __init__(self, model: Any, name: str, revision: str | None) -> None:
        self._model, self._lock, self._inner = model.float(), CacheLock(), 0
        if transformer := model.transformers_model:
            transformer.config.output_hidden_states, model.truncate_dim = True, None
            model[-1].register_forward_hook(self._add_inner_layer)
        vectors = self.encode(_PROBES)
        if vectors.shape[1] > MOST_DIMENSIONS:
            raise ValueError(f"its vectors have more than {MOST_DIMENSIONS} numbers")
        probe = tuple(vectors[:, :_PROBED_DIMENSIONS].astype(float).round(5).ravel().tolist())
        checksum = _checksum(model)
        identity = hashlib.sha256(repr((checksum, probe)).encode()).hexdigest()[:16]
        self.embedding = Embedding(
            ENCODER, name, vectors.shape[1], identity, revision, checksum, probe, self._inner
        )

    def _add_inner_layer(self, _module: Any, _inputs: Any, features: dict[str, Any]) -> None:
        import torch
        from torch.nn.functional import normalize

        if layers := features.pop("all_layer_embeddings", None):
            output, layer = features["sentence_embedding"], layers[len(layers) // 3]
            if output.shape[1] + layer.shape[2] <= MOST_DIMENSIONS:
                inner = normalize((layer * features["attention_mask"][:, :, None]).sum(dim=1))
                both = torch.cat([normalize(output), _INNER_LENGTH * inner], dim=1)
                features["sentence_embedding"], self._inner = both, inner.shape[1]

    def encode(self, texts: Sequence[str]) -> Array:
        """A vector of length one for each of at least one text."""
        shown = len(texts) >= _SHOWN_FROM and bool(sys.stderr and sys.stderr.isatty())
        with self._lock:  # the tokenizer is not safe across threads
            cut = [text[:_LONGEST_TEXT] for text in texts]
            return unit(np.nan_to_num(self._model.encode(cut, show_progress_bar=shown)))


def _checksum(model: Any) -> int:
    """The sum of the weights' bits, which holds however a library names or arranges them.

    A BERT's pooler is not used, and is filled at random where a file lacks it.
    """
    weights = (w.detach().cpu().numpy() for n, w in model.named_parameters() if "pooler" not in n)
    return sum(int(w.view(np.uint32).sum(dtype=np.uint64)) for w in weights) % (1 << 48)


@lru_cache(maxsize=4)
def _loaded(folder: Path, name: str, revision: str | None, _stamp: tuple[int, ...]) -> Encoder:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(folder), local_files_only=True, trust_remote_code=False)
    return Encoder(model, name, revision)


def _downloaded(name: str, revision: str | None) -> Path:
    """A model's folder in Hugging Face's cache. The folder is named after the revision."""
    from huggingface_hub import try_to_load_from_cache

    for file in "modules.json", "config.json":
        if isinstance(path := try_to_load_from_cache(name, file, revision=revision), str):
            return Path(path).parent
    raise FileNotFoundError("it has not been downloaded")


def _load(name: str, revision: str | None) -> Encoder:
    """Always from a folder, since a name makes the library ask the network even when told not to.

    The folder is read again once its files have changed.
    """
    if os.path.isabs(name):
        folder, revision = Path(name), None
    else:
        folder = _downloaded(name, revision)
        revision = folder.name
    files = [*folder.iterdir(), *folder.glob("*/*")]
    with loading(), _loading:
        return _loaded(folder, name, revision, tuple(f.stat().st_mtime_ns for f in sorted(files)))


def _require_library() -> None:
    """Releases before 6 run the code that a model's folder names."""
    from importlib.metadata import PackageNotFoundError, version

    try:
        recent = int(version("sentence-transformers").partition(".")[0]) >= 6
    except PackageNotFoundError:
        recent = False
    if not recent:
        raise InputError("a sentence encoder needs an extra: pip install '.[encoder]' in the clone")


def _reason(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def named_encoder(name: str) -> Encoder:
    """The one that a user asks for, by its folder or by a name, which may be downloaded."""
    _require_library()
    try:
        if os.path.isdir(name):
            return _load(os.path.abspath(name), None)
        try:
            return _load(name, None)
        except Exception:  # not downloaded yet, or only in part
            from sentence_transformers import SentenceTransformer

            SentenceTransformer(name, trust_remote_code=False)
            return _load(name, None)
    except Exception as error:  # the libraries raise errors of many kinds
        raise InputError(f"cannot load the encoder {name}: {_reason(error)}") from error


def pinned_encoder(embedding: Embedding) -> Encoder:
    """The one that a collection or an export was made with. Nothing is downloaded."""
    _require_library()
    name, encoder, problem = embedding.model, None, None
    # Another revision will do if it is the same model.
    for revision in dict.fromkeys([embedding.revision, None]):
        try:
            encoder = _load(name, revision)
        except Exception as error:
            problem = error
        if encoder and encoder.embedding.same_model(embedding):
            return encoder
    remedy = "put it back"
    if embedding.revision:
        remedy = f"get it with `hf download {name} --revision {embedding.revision}`"
    state = "is not the one that this was made with" if encoder else "cannot be loaded from disk"
    raise CollectionError(
        f"the encoder {name} {state}; {remedy}, or name one with `searchnb configure --embeddings`"
    ) from problem
