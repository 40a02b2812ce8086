"""JSON in and out."""

import json
from typing import Any

import msgspec
from starlette.responses import Response

from searchnb.server.errors import Refusal

_encode = msgspec.json.Encoder().encode


def encode(value: Any) -> bytes:
    try:
        return _encode(value)
    except UnicodeError:  # a source may be a file whose name is not UTF-8
        return json.dumps(value).encode()


def decode[T](decoder: msgspec.json.Decoder[T], body: bytes) -> T:
    try:
        return decoder.decode(body)
    except UnicodeError:
        raise Refusal(400, "malformed", "the body is not UTF-8") from None
    except RecursionError:
        raise Refusal(400, "malformed", "the body is nested too deeply") from None


class JSON(Response):
    """Bytes are taken as JSON that is encoded already."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return content if isinstance(content, bytes) else encode(content)


def refusal_reply(refusal: Refusal) -> Response:
    return JSON({"error": refusal.message, "code": refusal.code}, refusal.status, refusal.headers)
