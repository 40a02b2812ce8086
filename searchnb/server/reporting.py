"""The outermost middleware: the one error handler, security headers, the log and the metrics."""

import logging
import warnings
from collections.abc import Awaitable
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from searchnb.errors import PrecisionWarning
from searchnb.server.access import CLASSIFY_PATHS, OPEN_PATH
from searchnb.server.errors import as_refusal, log
from searchnb.server.metrics import Metrics
from searchnb.server.replies import refusal_reply

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_SECURITY_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),  # with `no-referrer`, a page's posts name no origin
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
]
_QUIET_PATHS = CLASSIFY_PATHS | {OPEN_PATH, "/metrics"}
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}


def start_log() -> None:
    """Send the log to standard error."""
    warnings.simplefilter("ignore", PrecisionWarning)  # it quotes labels, at every commit
    if not log.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        log.propagate = False


def _secured(message: Message) -> None:
    headers = [*message.get("headers", ()), *_SECURITY_HEADERS]
    if not any(name == b"cache-control" for name, _ in headers):
        headers.append((b"cache-control", b"no-store"))
    message["headers"] = headers


class Reporting:
    """A request goes by its route's pattern, since its own address may hold a text or a token."""

    def __init__(self, app: ASGIApp, metrics: Metrics, log_all: bool) -> None:
        self._app, self._metrics = app, metrics
        self._quiet = frozenset() if log_all else _QUIET_PATHS

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        scope["app"] = self  # Starlette's routes then raise their errors, and do not answer them
        started, status, code = perf_counter(), 0, ""

        def sending(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                # A classification is JSON in reply to a POST, which no browser shows or keeps.
                if status != 200 or scope["path"] not in CLASSIFY_PATHS:
                    _secured(message)
            return send(message)

        try:
            await self._app(scope, receive, sending)
        except Exception as error:
            refusal = as_refusal(error)
            code = f" {refusal.code}"
            if not status:
                await refusal_reply(refusal)(scope, receive, sending)
        seconds = perf_counter() - started
        route = scope["route"].path if "route" in scope else "-"
        self._metrics.count(route, status, seconds)
        if status != 200 or route not in self._quiet:
            method = scope["method"] if scope["method"] in _METHODS else "-"
            client = (scope.get("client") or "-")[0]
            log.info("%s %s %s %d%s %.1f ms", client, method, route, status, code, seconds * 1e3)
        return None
