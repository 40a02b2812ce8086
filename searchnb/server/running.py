"""Starts the server: one socket, and one worker or several."""

import gc
import os
import socket
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from searchnb.classifier import Classifier
from searchnb.errors import InputError, SearchNBError
from searchnb.server.app import create_app
from searchnb.server.connections import LimitedProtocol
from searchnb.server.settings import YOUNG_OBJECTS, Settings

_GRACE = 120  # seconds for the requests in flight, once the server is told to stop
_BACKLOG = 2048


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        made = socket.create_server((settings.host, settings.port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        where = f"{settings.host}, port {settings.port}"
        raise InputError(f"cannot listen on {where}: {cause}; see --host and --port") from None
    # asyncio sends small replies without delay only on a socket that names its protocol.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, made.detach())


def _worker(settings: Settings, metrics_folder: str | None) -> ASGIApp:
    gc.set_threshold(YOUNG_OBJECTS)
    return create_app(settings, metrics_folder)


def server_options(settings: Settings) -> dict[str, Any]:
    """Uvicorn's own access log is off, since it would show the launch link's token."""
    return {
        "ws": "none",
        "access_log": False,
        "log_level": "warning",
        "proxy_headers": False,
        "server_header": False,
        "backlog": _BACKLOG,
        "timeout_keep_alive": settings.client_timeout,
        "timeout_graceful_shutdown": _GRACE,
        "timeout_worker_healthcheck": 60,
    }


def launch_link(settings: Settings) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    host = f"[{host}]" if ":" in host else host
    return f"http://{host}:{settings.port}/?token={quote(settings.token, safe='')}"


def serve(settings: Settings, on_start: Callable[[str], object] = print) -> None:
    """Serve until SIGTERM or Ctrl-C. `on_start` gets the link that signs a browser in.

    If there is no collection yet, an empty one is made. Port 0 stands for any free port.
    """
    if settings.path.endswith(".snb") and not os.path.exists(settings.path):
        raise InputError(f"no file {settings.path}")
    with ExitStack() as stack:
        listening = stack.enter_context(_listen(settings))
        opening = Classifier.open if os.path.isfile(settings.path) else Classifier.open_or_create
        with opening(settings.path) as classifier:
            settings = replace(settings, path=classifier.path, port=listening.getsockname()[1])
        several = settings.workers > 1
        folder = stack.enter_context(tempfile.TemporaryDirectory()) if several else None
        config = uvicorn.Config(
            partial(_worker, settings, folder),
            factory=True,
            lifespan="on",
            http=LimitedProtocol,
            workers=settings.workers,
            **server_options(settings),
        )
        on_start(launch_link(settings))
        if not several:
            uvicorn.Server(config).run([listening])
            return
        supervisor = Multiprocess(config, [listening])
        supervisor.run()
        if any(
            worker.exitcode == uvicorn.config.STARTUP_FAILURE for worker in supervisor.processes
        ):
            raise SearchNBError("a worker could not start")
