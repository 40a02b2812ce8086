"""A collection's settings. They are part of a commit, so they can change and be changed back."""

import json
from dataclasses import asdict
from typing import Any, NamedTuple

from searchnb.errors import DamageError
from searchnb.store.embedding import Embedding
from searchnb.store.shapes import UNSOUND, number, require
from searchnb.text.analyzer import Settings
from searchnb.text.segment import SEGMENTERS


class DefaultMethod(NamedTuple):
    spec: dict[str, Any]  # its name and options
    statistic: str  # the name of the count table that it reads


class Configuration(NamedTuple):
    """Every field after `text` is a plain JSON value, and has a default."""

    text: Settings = Settings()
    method: DefaultMethod = DefaultMethod({"name": "weighted"}, "presence")
    multi_label: bool = False
    precision: float | dict[str, float] | None = None
    embeddings: tuple[dict[str, Any], ...] = ()
    named_classes: tuple[str, ...] = ()  # offered for labelling, with or without documents

    def models(self) -> list[Embedding]:
        """What `embeddings` stands for."""
        return list(map(Embedding.from_dict, self.embeddings))

    def options(self) -> dict[str, Any]:
        """The fields that are small enough to stand in every manifest."""
        return {name: value for name, value in self._asdict().items() if name != "text"}

    def as_dict(self) -> dict[str, Any]:
        return {**asdict(self.text), **self.options()}

    def as_json(self) -> dict[str, Any]:
        """`as_dict`, as it is when it has been stored and read again."""
        return dict(json.loads(json.dumps(self.as_dict())))

    @classmethod
    def of(cls, text: Settings, options: dict[str, Any]) -> Configuration:
        """From stored options. Those of `text` may be among them."""
        try:
            raw = cls(text, **{name: options[name] for name in cls._fields[1:] if name in options})
            spec, statistic = raw.method
            embeddings = tuple(embedding.as_dict() for embedding in raw.models())
            method = DefaultMethod(dict(spec), str(statistic))
            named = tuple(map(str, raw.named_classes))
            require(raw.multi_label, bool)
            require(
                raw.precision or 0, {str: number} if isinstance(raw.precision, dict) else number
            )
            require(method.spec["name"], str)
            return raw._replace(method=method, embeddings=embeddings, named_classes=named)
        except UNSOUND:
            raise DamageError("the settings cannot be read") from None

    @classmethod
    def from_dict(cls, content: Any) -> Configuration:
        return cls.of(parse_settings(content), content)


def parse_settings(content: Any) -> Settings:
    try:
        settings = Settings(
            str(content["segmenter"]),
            tuple(map(str, content["user_words"])),
            tuple(map(str, content["stop_words"])),
        )
        SEGMENTERS.index(settings.segmenter)
        "".join((*settings.user_words, *settings.stop_words)).encode()
        return settings
    except UNSOUND:
        raise DamageError("the analyzer's settings cannot be read") from None
