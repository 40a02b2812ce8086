"""Work that reports its progress, and stops when the browser gives up on it.

Nothing is kept between requests, so it works with any number of workers.
"""

import asyncio
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse

from searchnb.labelling.texts import Progress
from searchnb.server.errors import as_refusal
from searchnb.server.replies import encode

_REPORT_SECONDS = 0.1
_BLOCK = 1 << 20


async def while_wanted[T](request: Request, work: Awaitable[T]) -> T:
    """Await the work, and cancel it if the client leaves. The body must have been read."""
    task = asyncio.ensure_future(work)
    try:
        while not (await asyncio.wait([task], timeout=_REPORT_SECONDS))[0]:
            if await request.is_disconnected():
                raise ClientDisconnect
        return task.result()
    finally:
        task.cancel()


@dataclass
class _Watch:
    """A `Progress` that remembers the last report, and stops the work once it is abandoned."""

    done: int = 0
    total: int | None = None
    abandoned: bool = False

    def __call__(self, done: int, total: int | None) -> None:
        if self.abandoned:
            raise ClientDisconnect
        self.done, self.total = done, total


async def _lines(
    request: Request, work: Callable[[Progress], dict[str, Any]]
) -> AsyncGenerator[bytes]:
    watch = _Watch()

    def outcome() -> dict[str, Any]:
        try:
            return {"result": work(watch)}
        except Exception as error:
            return {"error": as_refusal(error).message}

    task = asyncio.ensure_future(asyncio.to_thread(outcome))
    try:
        while not (await asyncio.wait([task], timeout=_REPORT_SECONDS))[0]:
            if await request.is_disconnected():
                return
            yield encode({"done": watch.done, "total": watch.total}) + b"\n"
        yield encode(task.result()) + b"\n"
    finally:
        watch.abandoned = True


def _streamed(content: AsyncIterator[bytes]) -> Response:
    unbuffered = {"X-Accel-Buffering": "no"}  # or nginx holds the reports back
    return StreamingResponse(content, headers=unbuffered, media_type="application/octet-stream")


def with_progress(request: Request, work: Callable[[Progress], dict[str, Any]]) -> Response:
    """Lines of JSON: `done` and `total` while it runs, and at last its `result` or its `error`."""
    return _streamed(_lines(request, work))


def file_with_progress(
    request: Request, name: str, write: Callable[[str, Progress], None]
) -> Response:
    """As `with_progress`. The result is the `size` of a file, whose bytes follow that line."""

    async def content() -> AsyncIterator[bytes]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            path = Path(folder, name)

            def work(progress: Progress) -> dict[str, Any]:
                write(str(path), progress)
                return {"size": path.stat().st_size}

            async with aclosing(_lines(request, work)) as lines:
                async for line in lines:
                    yield line
            if path.exists():
                with path.open("rb") as file:
                    while block := await asyncio.to_thread(file.read, _BLOCK):
                        yield block

    return _streamed(content())
