"""The two routes that classify. They are bare ASGI, since a request costs little else."""

import asyncio
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from searchnb.documents import MAX_CLASSES
from searchnb.server import bodies
from searchnb.server.answering import SHORT_BATCH, SHORT_BODY, USUAL, Choices, answer
from searchnb.server.replies import decode, encode
from searchnb.server.service import Service

_JSON = b"content-type", b"application/json"
_NO_CHOICES = msgspec.structs.astuple(bodies.Classify([]))[1:]

Asked = tuple[list[str], Choices, str | None]  # texts, choices and a method


class Classify:
    """Classify texts."""

    _decoder: msgspec.json.Decoder[Any] = msgspec.json.Decoder(bodies.Classify)

    def __init__(self, service: Service) -> None:
        self._service = service

    def _asked(self, body: Any) -> Asked:
        if msgspec.structs.astuple(body)[1:] == _NO_CHOICES:
            return body.texts, USUAL, None
        precision = body.precision
        if isinstance(precision, dict):
            precision = tuple(precision.items())
        choices = Choices(body.top, body.labels, body.min_probability, precision)
        return body.texts, choices, body.method

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        message, service = await receive(), self._service
        body = await _whole(message, receive) if message.get("more_body", True) else message["body"]
        texts, choices, method = self._asked(decode(self._decoder, body))
        if method is not None and not service.read_only:  # it may have to be fitted first
            commit, results = await service.query(answer, texts, choices, method)
        elif len(body) <= SHORT_BODY and 0 < len(texts) <= SHORT_BATCH and method is None:
            commit, results = await service.answerer.short(texts, choices)
        else:
            commit, results = await asyncio.get_running_loop().run_in_executor(
                service.answerer.threads, answer, service.classifier, texts, choices, method
            )
        service.metrics.totals["texts"] += len(texts)
        reply = encode(results if choices.as_scores else {"commit": commit, "results": results})
        headers = [_JSON, (b"content-length", b"%d" % len(reply))]
        if choices.as_scores:
            headers.append((b"searchnb-commit", b"%d" % commit))
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": reply})


class HuggingFace(Classify):
    """Classify in Hugging Face's protocol. The header `Searchnb-Commit` names the commit."""

    _decoder = msgspec.json.Decoder(bodies.HuggingFace)

    def _asked(self, body: Any) -> Asked:
        top = min((body.parameters and body.parameters.top_k) or MAX_CLASSES, MAX_CLASSES)
        texts = [body.inputs] if isinstance(body.inputs, str) else body.inputs
        return texts, Choices(top, as_scores=True), None


async def _whole(message: Any, receive: Receive) -> bytes:
    parts = []
    while message["type"] == "http.request":
        parts.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(parts)
        message = await receive()
    raise ClientDisconnect
