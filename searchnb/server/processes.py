"""Side processes, which do the writing and the slow queries.

A thread would take turns with the event loop at the interpreter's lock, and could not be stopped
at a time limit. `side.py` is the other end of the pipe.
"""

import asyncio
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from searchnb.server.errors import Refusal, busy, log
from searchnb.server.settings import MAX_WAITING, Settings


class SideProcess:
    """Runs one job at a time. It ends when the server does, even if that is killed."""

    def __init__(self, settings: Settings, *, writer: bool = False) -> None:
        role = "writer" if writer else "reader"
        module = "searchnb.server.side"
        self._command = [sys.executable, "-P", "-m", module, role, settings.path]
        self._command.append(str(settings.timeout))
        self._thread = ThreadPoolExecutor(1, f"searchnb-{role}")
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> subprocess.Popen[bytes]:
        """Start it, unless it runs. Ctrl-C is for the server alone, which finishes its work."""
        if self._process is None or self._process.poll() is not None:
            self.stop()
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        return self._process

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            self._thread.submit(_release, process)

    def close(self) -> None:
        self.stop()
        self._thread.shutdown()

    async def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(classifier, *arguments)` over there. If this is cancelled, so is the job."""
        job = self.start(), (function, arguments)
        try:
            result = await asyncio.get_running_loop().run_in_executor(self._thread, _exchange, *job)
        except asyncio.CancelledError:
            self.stop()
            raise
        except OSError, EOFError, pickle.UnpicklingError:
            self.stop()
            log.error("a side process died; another takes its place")
            raise busy("the process that did this work died; send the request again") from None
        if isinstance(result, Refusal):
            raise result
        return result


def _exchange(process: subprocess.Popen[bytes], job: Any) -> Any:
    assert process.stdin and process.stdout
    process.stdin.write(pickle.dumps(job))
    process.stdin.flush()
    return pickle.load(process.stdout)


def _release(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:  # closes the pipes, and waits
        pass


class SidePool:
    """Up to `size` side processes, each started when it is first needed."""

    def __init__(self, settings: Settings, size: int, time_limit: float) -> None:
        self._all = [SideProcess(settings) for _ in range(size)]
        self._idle = list(self._all)
        self._free, self._waiting = asyncio.Semaphore(size), 0
        self._time_limit = time_limit

    async def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        await self._take_turn()
        process = self._idle.pop()  # the one that was used last, which is warm
        try:
            await process.run(bool)  # starting does not count against the limit
            async with asyncio.timeout(self._time_limit):
                return await process.run(function, *arguments)
        except TimeoutError:
            message = f"the work was stopped at the limit of {self._time_limit:g} s"
            raise Refusal(422, "too_slow", message) from None
        finally:
            self._idle.append(process)
            self._free.release()

    async def _take_turn(self) -> None:
        self._waiting += 1
        try:
            async with asyncio.timeout(self._time_limit if self._waiting <= MAX_WAITING else 0):
                await self._free.acquire()
        except TimeoutError:
            raise busy("too many slow requests are running; try again") from None
        finally:
            self._waiting -= 1

    def close(self) -> None:
        for process in self._all:
            process.close()
