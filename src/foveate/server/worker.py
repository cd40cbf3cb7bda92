"""Slow jobs run in a process of their own. In a thread they would hold Python's lock, and stall the gaze."""

import asyncio
import multiprocessing
import os
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from foveate.errors import FoveateError, SetupError
from foveate.progress import log_to_stderr
from foveate.server import limits
from foveate.server.limits import BusyError

NICENESS = 10

Result = TypeVar("Result")


class Worker:
    """It starts with its first job, and again after a crash, which costs only the job at hand."""

    def __init__(self) -> None:
        self._queue, self._waiting = ThreadPoolExecutor(1), 0
        self._process: Any = None
        self._closed = False

    async def run(self, job: Callable[..., Result], *arguments: Any) -> Result:
        if self._waiting >= limits.WAITING_JOBS:
            raise BusyError(f"server: has {limits.WAITING_JOBS} jobs waiting; try again in a moment")
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._queue.submit(self.call, job, *arguments))
        finally:
            self._waiting -= 1

    def call(self, job: Callable[..., Result], *arguments: Any) -> Result:
        if self._closed:
            raise SetupError("server: is stopping; start it again")
        if self._process is None or not self._process.is_alive():
            context = multiprocessing.get_context("spawn")
            self._pipe, far_end = context.Pipe()
            self._process = context.Process(target=_work, args=(far_end,), daemon=True)
            self._process.start()
            far_end.close()
        try:
            self._pipe.send((job, arguments))
            answer: Result | FoveateError = self._pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            raise SetupError("server: its worker was stopped, or ran out of memory; try again") from None
        if isinstance(answer, FoveateError):
            raise answer
        return answer

    def close(self) -> None:
        """At once, even in the middle of a download."""
        self._closed = True
        if self._process is not None:
            self._process.kill()


def _work(pipe: Any) -> None:
    """Until the server closes the pipe, or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    log_to_stderr()
    with suppress(EOFError, ConnectionError):
        while True:
            job, arguments = pipe.recv()
            try:
                answer = job(*arguments)
            except FoveateError as error:
                answer = error
            pipe.send(answer)
