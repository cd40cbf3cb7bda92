"""Running one function over many tasks: here, or on the workers of a Dask scheduler."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from foveate import __version__
from foveate.errors import SetupError, excerpt, require_extra

CONNECT_SECONDS = 10
# Tasks wait in line for each thread, so that one slow task leaves the others no less busy.
TASKS_PER_THREAD = 3

Task = TypeVar("Task")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workers:
    executor: Executor
    threads: Callable[[], int]

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """In order. Tasks are drawn only as workers need them, so memory does not grow with their number."""
        waiting: deque[Future[Result]] = deque()
        for task in tasks:
            waiting.append(self._submit(function, task))
            if len(waiting) >= TASKS_PER_THREAD * self.threads():
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def _submit(self, function: Callable[[Any], Any], task: Any) -> "Future[Any]":
        return self.executor.submit(function, task)


class _DaskWorkers(Workers):
    """What a task logs is logged here, where the user is."""

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        answers: Iterator[Any] = super().map(function, tasks)
        for result, messages in answers:
            for level, message in messages:
                log.log(level, "%s", message)
            yield result

    def _submit(self, function: Callable[[Any], Any], task: Any) -> "Future[Any]":
        return self.executor.submit(_with_messages, function, task)


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def local_workers(threads: int) -> Iterator[Workers]:
    executor = ThreadPoolExecutor(threads)
    try:
        yield Workers(executor, lambda: threads)
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def dask_workers(address: str, shared_file: Path) -> Iterator[Workers]:
    """Dask runs a task again if its worker dies. Workers must see `shared_file` at the same path."""
    require_extra("scale", "distributed")
    from distributed import Client, KilledWorker
    from distributed.comm.core import CommClosedError

    subject = f"scheduler {excerpt(address, 80)}"
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError):
        raise SetupError(
            f"{subject}: does not answer; give the address that `dask scheduler` prints, as tcp://HOST:PORT"
        ) from None
    with client:
        if not client.nthreads():
            log.info("Waiting for a worker; start one with: dask worker %s", address)
            client.wait_for_workers(1)
        _check_workers(client, shared_file.absolute())
        try:
            yield _DaskWorkers(
                client.get_executor(pure=False), lambda: max(sum(client.nthreads().values()), 1)
            )
        except (CommClosedError, CancelledError):
            raise SetupError(f"{subject}: was lost; start it, and run the same command again") from None
        except KilledWorker:
            raise SetupError(
                f"{subject}: one task has killed several workers; give them more memory, and run again"
            ) from None


def _check_workers(client: Any, shared_file: Path) -> None:
    # A local function travels as code, so it also runs where Foveate is missing.
    def inspect() -> tuple[str | None, bool]:
        try:
            import foveate
        except ImportError:
            return None, False
        return foveate.__version__, os.path.exists(shared_file)

    for worker, answer in client.run(inspect, on_error="ignore").items():
        if answer[0] != __version__:
            raise SetupError(f"worker {worker}: has no Foveate {__version__}; install the same release there")
        if not answer[1]:
            raise SetupError(
                f"worker {worker}: cannot see {shared_file}; put the data on a shared file system"
            )


class _Messages(logging.Handler):
    """Those of the thread that makes it."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._thread = threading.get_ident()
        self.kept: list[tuple[int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.kept.append((record.levelno, record.getMessage()))


def _with_messages(function: Callable[[Task], Result], task: Task) -> tuple[Result, list[tuple[int, str]]]:
    messages, logger = _Messages(), logging.getLogger("foveate")
    logger.addHandler(messages)
    try:
        return function(task), messages.kept
    finally:
        logger.removeHandler(messages)
