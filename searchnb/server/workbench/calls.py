"""The page's calls: each route, what it takes, and where its workflow runs."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import astuple
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from searchnb.files.inputs import MAX_IN_MEMORY, MemoryFile
from searchnb.server.access import allow_body
from searchnb.server.replies import JSON, decode
from searchnb.server.service import Service
from searchnb.server.workbench import bodies
from searchnb.server.workbench.long_work import file_with_progress, while_wanted, with_progress
from searchnb.workflows.workbench import finding, intake, measuring, reviewing, steps, turns
from searchnb.workflows.workbench.downloads import write_download

Workflow = Callable[..., Any]
Runner = Callable[[Service, Request, Workflow, Any], Awaitable[Response]]

_MOST_IDS = 64 << 20  # bytes: enough for the ids of three million documents


async def _here(service: Service, _: Request, workflow: Workflow, body: Any) -> Response:
    """In a thread of this process, which has the model and the pool warm."""
    return JSON(await asyncio.to_thread(workflow, service.classifier, *astuple(body)))


async def _query(service: Service, request: Request, workflow: Workflow, body: Any) -> Response:
    return JSON(await while_wanted(request, service.query(workflow, *astuple(body))))


async def _measure(service: Service, request: Request, workflow: Workflow, body: Any) -> Response:
    return JSON(await while_wanted(request, service.measure(workflow, *astuple(body))))


async def _long(service: Service, request: Request, workflow: Workflow, body: Any) -> Response:
    return with_progress(request, partial(workflow, service.classifier, *astuple(body)))


async def _download(service: Service, request: Request, workflow: Workflow, body: Any) -> Response:
    write = partial(workflow, service.classifier, body.what)
    return file_with_progress(request, f"{body.what}.{body.format}", write)


async def _uploaded(request: Request, upload: bodies.Upload) -> MemoryFile:
    allow_body(request, MAX_IN_MEMORY)
    return MemoryFile(upload.name, await request.body())


async def _look(_: Service, request: Request, workflow: Workflow, body: Any) -> Response:
    return JSON(await asyncio.to_thread(workflow, await _uploaded(request, body), body.options()))


async def _take(service: Service, request: Request, workflow: Workflow, body: Any) -> Response:
    file = await _uploaded(request, body)
    return with_progress(request, partial(workflow, service.classifier, file, body.options()))


_CALLS: list[tuple[str, str, type[bodies.Body], Runner, Workflow]] = [
    ("GET", "overview", bodies.Body, _here, turns.overview),
    ("POST", "preview", bodies.Upload, _look, intake.look_at),
    ("POST", "texts", bodies.Upload, _take, intake.take_in),
    ("GET", "next", bodies.Next, _here, turns.turn),
    ("POST", "answer", bodies.Answer, _here, turns.answer),
    ("POST", "take-back", bodies.TakeBack, _here, turns.take_back),
    ("POST", "pool/search", bodies.SearchPool, _query, finding.search_pool),
    ("POST", "pool/label", bodies.LabelTexts, _here, finding.label_texts),
    ("POST", "pool/label-found", bodies.LabelFound, _long, finding.label_found),
    ("POST", "documents/search", bodies.SearchDocuments, _query, finding.search_documents),
    ("POST", "documents/relabel", bodies.Relabel, _long, finding.relabel),
    ("GET", "doubts", bodies.Confusion, _measure, reviewing.doubts),
    ("POST", "evidence", bodies.LabelledText, _here, reviewing.evidence),
    ("POST", "confirm", bodies.Id, _here, reviewing.confirm),
    ("POST", "classes", bodies.Classes, _here, reviewing.add_classes),
    ("POST", "classes/move", bodies.Move, _here, reviewing.move_class),
    ("POST", "try", bodies.Text, _here, reviewing.try_text),
    ("POST", "teach", bodies.LabelledText, _here, reviewing.teach),
    ("GET", "estimate", bodies.Body, _here, measuring.estimate),
    ("GET", "standing", bodies.Body, _measure, measuring.standing),
    ("GET", "coverage", bodies.Precision, _measure, measuring.coverage),
    ("GET", "history", bodies.Before, _here, steps.steps),
    ("POST", "download", bodies.Wanted, _download, write_download),
]


def _route(
    service: Service,
    method: str,
    path: str,
    shape: type[bodies.Body],
    run: Runner,
    workflow: Workflow,
) -> Route:
    decoder = msgspec.json.Decoder(shape)

    async def endpoint(request: Request) -> Response:
        service.require_collection()
        if method == "GET" or shape is bodies.Upload:
            body = msgspec.convert(dict(request.query_params), shape, strict=False)
        else:
            if shape is bodies.Relabel:
                allow_body(request, _MOST_IDS)
            body = decode(decoder, await request.body())
        return await run(service, request, workflow, body)

    return Route(f"/workbench/{path}", endpoint, methods=[method])


def routes(service: Service) -> list[Route]:
    return [_route(service, *call) for call in _CALLS]
