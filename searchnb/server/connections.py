"""Uvicorn's HTTP protocol, with limits on a request's head and on a client's slowness.

It reads that class's own attributes, which is why uvicorn is pinned to one minor version.
"""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from searchnb.server.settings import MAX_HEAD

_LEAST_PROGRESS = 10_000  # bytes between two checks


class _Joining:
    """A transport that sends a reply's head and body in one call. Uvicorn makes two."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self.head = transport, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if head := self.head:
            self.head = b""
            self._transport.write(head + data)
        elif data[:12] == b"HTTP/1.1 200":
            self.head = bytes(data)
        else:
            self._transport.write(data)

    def close(self) -> None:
        if self.head:
            self.write(b"")
        self._transport.close()


class LimitedProtocol(HttpToolsProtocol):
    """The keep-alive time is also how long a client may dawdle over a request or a reply."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = self._joining = _Joining(transport)  # type: ignore[assignment]
        self._received = self._head_bytes = 0
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        before = self.cycle
        HttpToolsProtocol.data_received(self, data)  # quicker than `super()`
        self._received += len(data)
        if self.cycle is not before:
            self._head_bytes = 0
        elif before is None or before.scope is not self.scope:  # a head has begun, and not ended
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD and not self.transport.is_closing():
                self.send_400_response("The request's head is too large.")

    def on_response_complete(self) -> None:
        if self._joining.head:  # of a reply with no body
            self._joining.write(b"")
        HttpToolsProtocol.on_response_complete(self)

    def _watch(self) -> None:
        state = self.cycle, self._received, self.transport.get_write_buffer_size()
        self._timer = self.loop.call_later(self.timeout_keep_alive, self._check, *state)

    def _check(self, earlier_cycle: object, received: int, unsent: int) -> None:
        cycle, still_unsent = self.cycle, self.transport.get_write_buffer_size()
        our_turn = cycle and not (
            cycle.response_complete or (cycle.more_body and not self.flow.read_paused)
        )
        moved = self._received - received + abs(unsent - still_unsent)
        if (
            (our_turn and not still_unsent)
            or moved >= _LEAST_PROGRESS
            or cycle is not earlier_cycle
        ):
            self._watch()
        elif self.timeout_keep_alive_task and not still_unsent:
            self._watch()  # it is idle after a reply, and uvicorn closes it in good order
        else:
            self.transport.abort()
