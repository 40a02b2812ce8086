"""Creating, opening and closing a classifier."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

from searchnb.collection.creating import create, is_vacant
from searchnb.documents import valid_text
from searchnb.errors import CollectionError, InputError
from searchnb.methods import from_spec
from searchnb.scoring.cache import ScorerCache, as_default
from searchnb.scoring.exported import Exported
from searchnb.scoring.stacking import READS_MEANING
from searchnb.store.configuration import Configuration
from searchnb.text.analyzer import Settings

if TYPE_CHECKING:
    from searchnb.collection.collection import Collection
    from searchnb.vectors.choosing import Chosen

Path = str | os.PathLike[str]
type Embeddings = Path | Iterable[Path] | Base


def absolute(path: Path) -> str:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"expected a path, not {path!r:.40}")
    return os.path.abspath(path)


def valid_source(source: str | None) -> str | None:
    if source is not None and not isinstance(source, str | os.PathLike):
        raise InputError(f"the source is {source!r:.40}, not a string")
    return None if source is None else valid_text(os.fspath(source))


def valid_flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r:.40}")
    return bool(value)


def chosen_embeddings(embeddings: Embeddings) -> Chosen:
    from searchnb.vectors.choosing import choose_embeddings, taken_from

    if not isinstance(embeddings, Base):
        return choose_embeddings(embeddings)
    with embeddings._collection.reading() as snapshot:
        return taken_from(snapshot.embedders)


def require_meaning_is_read(configuration: Configuration) -> None:
    if configuration.embeddings and (name := configuration.method.spec["name"]) != READS_MEANING:
        raise InputError(f"the method {name} does not read embeddings; only {READS_MEANING} does")


class Base:
    def __init__(self, path: Path, timeout: float = 60, defer: bool = False) -> None:
        self.path = absolute(path)
        if not isinstance(timeout, int | float) or not timeout >= 0:
            raise InputError(f"the timeout is a number of seconds, not {timeout!r:.40}")
        self._arguments = self.path, timeout, defer
        self._suggested: set[str] = set()  # by `suggest`, and not added since
        self._scorers = (
            Exported(self.path) if os.path.isfile(path) else ScorerCache(*self._arguments)
        )
        if isinstance(self._scorers, ScorerCache):
            self._scorers.collection.current()

    @classmethod
    def create(
        cls,
        path: Path,
        *,
        method: str = "weighted",
        segmenter: str = "rjieba",
        user_words: Iterable[str] = (),
        stop_words: Iterable[str] = (),
        multi_label: bool = False,
        embeddings: Embeddings | None = None,
        **options: Any,
    ) -> Self:
        """Make an empty collection. `configure` changes its settings later.

        Args:
            path: Its folder. One that holds anything is refused.
            method: The default method. Further keywords are its options.
            segmenter: `rjieba`, `jieba`, or `whitespace` for text that is cut already.
            user_words: Words that the segmenter keeps whole.
            stop_words: Words that are ignored.
            multi_label: Whether a document, and an answer, may have several labels.
            embeddings: One or several models that know what words mean: a file of word vectors,
                or a sentence encoder's folder, or its name on Hugging Face, which is downloaded.
                Or another classifier, whose embeddings are then taken.

        >>> len(Classifier.create("tickets", stop_words=["请问"]))
        0
        """
        configuration = Configuration(
            Settings.of(segmenter, user_words, stop_words),
            as_default(from_spec({**options, "name": method})),
            valid_flag("multi_label", multi_label),
        )
        attached = {}
        if embeddings is not None:
            chosen = chosen_embeddings(embeddings)
            configuration = configuration._replace(embeddings=chosen.settings())
            if not isinstance(embeddings, Base):
                require_meaning_is_read(configuration)
            attached = {name: table.packed() for name, table in chosen.tables.items()}
        create(absolute(path), configuration, attached)
        return cls(path)

    @classmethod
    def open(cls, path: Path, *, timeout: float = 60, defer: bool = False) -> Self:
        """Open a collection or an exported file.

        Args:
            path: The collection's folder, or the file.
            timeout: How many seconds a write waits for other writers.
            defer: Whether writes put off refits and large merges.

        >>> Classifier.open(clf.path).labels
        ['体育', '财经']
        """
        return cls(path, timeout, defer)

    @classmethod
    def open_or_create(
        cls, path: Path, *, timeout: float = 60, defer: bool = False, **settings: Any
    ) -> Self:
        """Open a collection, and make it first if there is none.

        Args:
            path: Its folder.
            timeout: As for `open`.
            defer: As for `open`.
            **settings: As for `create`. A collection that exists keeps its own.

        >>> Classifier.open_or_create("notes").add("购物", "买牛奶")
        True
        >>> len(Classifier.open_or_create("notes"))
        1
        """
        if is_vacant(absolute(path)):
            try:
                cls.create(path, **settings)
            except CollectionError:
                if is_vacant(absolute(path)):  # or else another process was quicker
                    raise
        return cls(path, timeout, defer)

    def close(self) -> None:
        """Free memory and files. Every write is on disk already, and a later call reopens them.

        >>> with Classifier.open(clf.path) as other:  # closes it at the end
        ...     len(other)
        4
        """
        if isinstance(self._scorers, ScorerCache):
            self._scorers.forget()
            self._scorers.collection.close()

    def info(self) -> dict[str, Any]:
        """The number of documents, the size of each class, and the settings.

        >>> clf.info()["classes"]
        {'体育': 2, '财经': 2}
        """
        return self._scorers.info()

    @property
    def labels(self) -> list[str]:
        """The labels of the classes, in order.

        >>> clf.labels
        ['体育', '财经']
        """
        return list(self.info()["classes"])

    def __len__(self) -> int:
        return int(self.info()["documents"])

    def __bool__(self) -> bool:
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def __repr__(self) -> str:
        return f"Classifier.open({self.path!r})"

    @property
    def _full(self) -> ScorerCache:
        if not isinstance(self._scorers, ScorerCache):
            raise CollectionError(f"{self.path} is an exported file, which can only classify")
        return self._scorers

    @property
    def _collection(self) -> Collection:
        return self._full.collection
