"""Slow jobs run in a process of their own. In a thread they would hold Python's lock, and stall the gaze."""

import asyncio
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from foveate.errors import SetupError
from foveate.server import limits
from foveate.server.limits import BusyError

NICENESS = 10

Result = TypeVar("Result")


class Worker:
    """It starts with its first job, and again after a crash."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._waiting = 0

    def submit(self, job: Callable[..., Result], *arguments: Any) -> Future[Result]:
        self._pool = self._pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _begin)
        try:
            return self._pool.submit(job, *arguments)
        except BrokenProcessPool:
            self._pool = None
            return self.submit(job, *arguments)

    async def run(self, job: Callable[..., Result], *arguments: Any) -> Result:
        if self._waiting >= limits.WAITING_JOBS:
            raise BusyError(f"server: has {limits.WAITING_JOBS} jobs waiting; try again in a moment")
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self.submit(job, *arguments))
        except BrokenProcessPool:
            raise SetupError("server: its worker was killed, perhaps for lack of memory; try again") from None
        finally:
            self._waiting -= 1


def stop_workers() -> None:
    """At once, even in the middle of a download."""
    for child in multiprocessing.active_children():
        child.kill()


def _begin() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    log = logging.getLogger("foveate")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    threading.Thread(target=_end_with_server, daemon=True).start()


def _end_with_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)
