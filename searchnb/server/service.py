"""What the routes of one worker share: the classifier, the writer and the side processes."""

import asyncio
import gc
import multiprocessing
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from searchnb.classifier import Classifier
from searchnb.server.answering import Answerer
from searchnb.server.errors import Refusal
from searchnb.server.metrics import Metrics
from searchnb.server.processes import SidePool
from searchnb.server.settings import Settings
from searchnb.server.writing import Writer
from searchnb.workflows.queries import on_one_commit
from searchnb.workflows.writes import Write

_QUERY_PROCESSES, _MEASURING_PROCESSES = 4, 2


class Service:
    def __init__(self, settings: Settings, metrics_folder: str | None = None) -> None:
        self.settings = settings
        self.read_only = os.path.isfile(settings.path)
        self.classifier = Classifier.open(settings.path, timeout=settings.timeout, defer=True)
        self.metrics = Metrics(metrics_folder)
        self.answerer = Answerer(self.classifier)
        self._writer = Writer(settings)
        self._queries = SidePool(settings, _QUERY_PROCESSES, settings.query_timeout)
        self._measuring = SidePool(settings, _MEASURING_PROCESSES, settings.measure_timeout)

    def require_collection(self) -> None:
        if self.read_only:
            raise Refusal(403, "read_only", "this server holds an export, which can only classify")

    async def write(self, write: Write) -> dict[str, Any]:
        """Returns once the write is durable."""
        self.require_collection()
        reply = await self._writer.write(write)
        self.metrics.totals["writes"] += 1
        return reply

    async def query(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(classifier, *arguments)` in a side process, on one commit, within a limit."""
        self.require_collection()
        return await self._queries.run(on_one_commit, function, *arguments)

    async def measure(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """As `query`, for work that goes through the whole collection and may take minutes."""
        self.require_collection()
        return await self._measuring.run(on_one_commit, function, *arguments)

    @asynccontextmanager
    async def running(self, _app: object) -> AsyncIterator[None]:
        """The server takes requests inside this block, and has finished them at its end."""
        writer = [] if self.read_only else [self._writer.process.run(bool)]
        await asyncio.gather(self.answerer.warm_up(), *writer)
        gc.freeze()  # or each full collection would stop the answers to walk the loaded modules
        chores = asyncio.create_task(self._chores())
        try:
            yield
        finally:
            chores.cancel()
            self.metrics.share()
            for part in (self._queries, self._measuring, self._writer.process):
                part.close()

    async def _chores(self) -> None:
        """One of several workers shares its counts, and stops if their supervisor was killed."""
        supervisor = multiprocessing.parent_process()
        while supervisor and self.settings.workers > 1:
            await asyncio.to_thread(self.metrics.share)
            if not supervisor.is_alive():
                signal.raise_signal(signal.SIGTERM)
                return
            await asyncio.sleep(1)
