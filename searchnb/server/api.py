"""The routes of the JSON API. One table makes both them and their OpenAPI description."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from searchnb.collection.editing import Change
from searchnb.documents import Document, each_valid, valid_document, valid_name
from searchnb.server import bodies, classifying, results
from searchnb.server.access import OPEN_PATH
from searchnb.server.answering import SHORT_BODY
from searchnb.server.openapi import Operation, description
from searchnb.server.replies import JSON, decode
from searchnb.server.service import Service
from searchnb.workflows import queries
from searchnb.workflows.writes import Write


def _documents(rows: list[bodies.NewDocument]) -> list[Document]:
    return list(each_valid(valid_document, map(msgspec.structs.astuple, rows)))


def add(body: bodies.Add) -> Write:
    """Add documents, all or none."""
    return Write("add", documents=_documents(body.documents))


def remove(body: bodies.Remove) -> Write:
    """Remove documents."""
    changes = each_valid(lambda d: Change.of(d.label, d.text, d.id, None), body.documents)
    return Write("remove", changes=list(changes))


def relabel(body: bodies.Relabel) -> Write:
    """Give documents other labels. Their texts are answered with those from then on."""
    changes = each_valid(lambda d: Change.of(d.old, d.text, d.id, d.new, "relabel"), body.documents)
    return Write("relabel", changes=list(changes))


def undo(body: bodies.Undo) -> Write:
    """Invert a commit, as a new one. If it is undone already, the reply names that undo."""
    return Write("undo", undoes=body.commit)


async def explain(service: Service, body: bodies.Explain) -> Any:
    """Show each word's push towards the two best classes, and similar documents."""
    return await service.query(queries.explain, body.text, body.method, body.similar)


async def search(service: Service, body: bodies.Search) -> Any:
    """Find the documents that match a query best."""
    return await service.query(queries.search, body.query, body.labels, body.limit)


async def history(service: Service, body: bodies.History) -> Any:
    """List the commits, newest first: below the number `before`, or those of one document."""
    return await service.query(queries.history, body.id, body.limit, body.before)


async def audit(service: Service, body: bodies.Audit) -> Any:
    """List the documents whose labels are likely to be wrong, the most doubtful first."""
    return await service.measure(queries.audit, body.limit)


async def evaluate(service: Service, body: bodies.Evaluate) -> Any:
    """Measure accuracy, on a test set or by leave-one-out."""
    choices = msgspec.structs.asdict(body)
    rows = choices.pop("documents")
    tests = None if rows is None else await asyncio.to_thread(_documents, rows)
    return await service.measure(queries.evaluate, tests, choices)


async def info(service: Service, _: bodies.Nothing) -> Any:
    """Show the classes, their sizes and the settings."""
    return await asyncio.to_thread(queries.info, service.classifier)


async def health(_service: Service, _: bodies.Nothing) -> Any:
    """Say that the server is up. It needs no token."""
    return {"status": "ok"}


async def metrics(service: Service, body: bodies.Nothing) -> Any:
    """Counts and times of all workers, for Prometheus."""
    text = await asyncio.to_thread(service.metrics.exposition, await info(service, body))
    return Response(text, media_type=CONTENT_TYPE_LATEST)


async def openapi(_service: Service, _: bodies.Nothing) -> Any:
    """This description."""
    return description(OPERATIONS)


_SCORES = list[list[results.Score]]
OPERATIONS = [  # the router tries them in this order
    Operation("POST", "/api/classify", classifying.Classify, bodies.Classify, results.Predictions),
    Operation("POST", "/huggingface", classifying.HuggingFace, bodies.HuggingFace, _SCORES),
    Operation("POST", "/api/documents", add, bodies.Add, results.Added, writes=True),
    Operation("POST", "/api/relabel", relabel, bodies.Relabel, results.Relabelled, writes=True),
    Operation("POST", "/api/remove", remove, bodies.Remove, results.Removed, writes=True),
    Operation("POST", "/api/undo", undo, bodies.Undo, results.Undone, writes=True),
    Operation("POST", "/api/explain", explain, bodies.Explain, results.Explanation),
    Operation("POST", "/api/search", search, bodies.Search, results.Hits),
    Operation("POST", "/api/evaluate", evaluate, bodies.Evaluate, results.Evaluation),
    Operation("GET", "/api/audit", audit, bodies.Audit, results.Suspects),
    Operation("GET", "/api/history", history, bodies.History, results.Commits),
    Operation("GET", "/api/info", info, bodies.Nothing, results.Info),
    Operation("GET", OPEN_PATH, health, bodies.Nothing, results.Health),
    Operation("GET", "/metrics", metrics, bodies.Nothing, str),
    Operation("GET", "/openapi.json", openapi, bodies.Nothing, dict[str, Any]),
]


@dataclass
class _Endpoint:
    service: Service
    operation: Operation
    decoder: msgspec.json.Decoder[Any]

    async def write(self, request: Request) -> Response:
        self.service.require_collection()
        raw, make = await request.body(), self.operation.handler
        body, key = decode(self.decoder, raw), request.headers.get("idempotency-key")
        short = len(raw) <= SHORT_BODY
        write = make(body) if short else await asyncio.to_thread(make, body)
        key = None if key is None else valid_name(key, "idempotency key")
        return JSON(await self.service.write(write._replace(source=body.source, key=key)))

    async def read(self, request: Request) -> Response:
        raw = await request.body()
        if request.method == "POST":
            body = decode(self.decoder, raw or b"{}")
        elif self.operation.body is bodies.Nothing:
            body = bodies.Nothing()
        else:
            body = msgspec.convert(dict(request.query_params), self.operation.body, strict=False)
        reply = await _while_connected(request, self.operation.handler(self.service, body))
        return reply if isinstance(reply, Response) else JSON(reply)


async def _while_connected(request: Request, work: Awaitable[Any]) -> Any:
    """Give the work up if the client leaves. The body must have been read."""
    tasks = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        if not tasks[0].done():
            await asyncio.wait(tasks[:1], timeout=1)  # a side process takes that long to replace
            raise ClientDisconnect
        return tasks[0].result()
    finally:
        for task in tasks:
            if not task.cancel() and not task.cancelled():
                task.exception()  # or asyncio would log its message


def _endpoint(service: Service, operation: Operation) -> Callable[..., Any]:
    if isinstance(operation.handler, type):
        return operation.handler(service)  # type: ignore[no-any-return]
    endpoint = _Endpoint(service, operation, msgspec.json.Decoder(operation.body))
    return endpoint.write if operation.writes else endpoint.read


def routes(service: Service) -> list[Route]:
    return [Route(o.path, _endpoint(service, o), methods=[o.method]) for o in OPERATIONS]
