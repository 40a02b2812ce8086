"""Starlette's router, with a short cut for the routes that classify."""

from collections.abc import Awaitable
from typing import Any

from starlette import routing
from starlette.types import Receive, Scope, Send

from searchnb.server.access import CLASSIFY_PATHS


class Router(routing.Router):
    """Matching a pattern takes a third as long as classifying a text."""

    def __init__(self, routes: list[routing.BaseRoute], **options: Any) -> None:
        super().__init__(routes, **options)
        plain = (route for route in routes if isinstance(route, routing.Route))
        self._direct = {route.path: route for route in plain if route.path in CLASSIFY_PATHS}

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:  # type: ignore[override]
        if scope.get("method") == "POST" and (route := self._direct.get(scope["path"])):
            scope["route"] = route
            return route.app(scope, receive, send)
        return super().__call__(scope, receive, send)
