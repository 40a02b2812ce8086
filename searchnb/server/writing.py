"""The queue of writes. Those that arrive while a commit is under way go into the next one."""

import asyncio
from collections import deque
from typing import Any

from searchnb.classifier import Classifier
from searchnb.server.errors import Refusal, as_refusal, busy
from searchnb.server.processes import SideProcess
from searchnb.server.settings import MAX_BATCH, MAX_WAITING, Settings
from searchnb.workflows.writes import Write, commit_together

_MOST_TOGETHER = 128  # requests

Outcome = dict[str, Any] | Refusal


def _commit(classifier: Classifier, writes: list[Write]) -> list[Outcome]:
    outcomes = commit_together(classifier, writes)
    return [outcome if isinstance(outcome, dict) else as_refusal(outcome) for outcome in outcomes]


class Writer:
    def __init__(self, settings: Settings) -> None:
        self.process = SideProcess(settings, writer=True)
        self._waiting: deque[tuple[Write, asyncio.Future[Outcome]]] = deque()
        self._working: asyncio.Task[None] | None = None

    async def write(self, write: Write) -> dict[str, Any]:
        """Returns once the write is durable."""
        if len(self._waiting) >= MAX_WAITING:
            raise busy("too many writes are waiting; try again")
        done: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._waiting.append((write, done))
        self._working = self._working or asyncio.create_task(self._work())
        if isinstance(outcome := await done, Refusal):
            raise Refusal(*outcome.args)  # a copy, since several requests may share it
        return outcome

    async def _work(self) -> None:
        try:
            while self._waiting:
                writes, futures = zip(*self._next_group(), strict=True)
                try:
                    outcomes = await self.process.run(_commit, list(writes))
                except Exception as error:
                    outcomes = [as_refusal(error)] * len(writes)
                for future, outcome in zip(futures, outcomes, strict=True):
                    if not future.done():
                        future.set_result(outcome)
        finally:
            self._working = None

    def _next_group(self) -> list[tuple[Write, asyncio.Future[Outcome]]]:
        group: list[tuple[Write, asyncio.Future[Outcome]]] = []
        rows = 0
        while self._waiting and len(group) < _MOST_TOGETHER and rows < MAX_BATCH:
            group.append(self._waiting.popleft())
            rows += len(group[-1][0].rows)
        return group
