"""The OpenAPI description of a table of operations."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

import searchnb
from searchnb.documents import MAX_NAME
from searchnb.server.access import OPEN_PATH
from searchnb.server.results import Error

_ERRORS = {
    "400": "The body is not JSON.",
    "401": "The token is missing or wrong.",
    "403": "A foreign host, another site, the token that may only classify, or an export.",
    "409": "The collection has no documents yet.",
    "413": "The request is too large.",
    "422": "A value cannot be used, or the work was stopped at the time limit.",
    "503": "Busy, or the disk failed. Send the request again.",
}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A write with this key is done once. A retry gets the first reply.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_NAME},
}


class Operation(NamedTuple):
    """The handler's docstring is the summary. A GET's `body` travels as its query string."""

    method: str
    path: str
    handler: Callable[..., Any]
    body: Any
    result: Any
    writes: bool = False


def _json(schema: Any) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}


def description(operations: Sequence[Operation]) -> dict[str, Any]:
    types = [Error, *(kind for o in operations for kind in (o.body, o.result))]
    found, components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(types, found, strict=True))
    errors = {
        status: {"description": about, "content": _json(schemas[Error])}
        for status, about in _ERRORS.items()
    }

    def entry(operation: Operation) -> dict[str, Any]:
        body, result = schemas[operation.body], schemas[operation.result]
        content = {"text/plain": {"schema": result}} if operation.result is str else _json(result)
        entry: dict[str, Any] = {
            "operationId": operation.handler.__name__.lower(),
            "summary": operation.handler.__doc__,
            "responses": {"200": {"description": "Done.", "content": content}, **errors},
        }
        if operation.method == "POST":
            entry["requestBody"] = {"required": True, "content": _json(body)}
            entry["parameters"] = [_KEY] if operation.writes else []
        else:
            fields = components[body["$ref"].rpartition("/")[2]].get("properties", {})
            entry["parameters"] = [
                {"name": name, "in": "query", "schema": schema.get("anyOf", [schema])[0]}
                for name, schema in fields.items()
            ]
        if operation.path == OPEN_PATH:
            entry["security"] = []
        return entry

    return {
        "openapi": "3.1.0",
        "info": {"title": "searchnb", "version": searchnb.__version__},
        "paths": {o.path: {o.method.lower(): entry(o)} for o in operations},
        "security": [{"token": []}],
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
