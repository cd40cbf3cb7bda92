"""The tracker's gaze, from LSL or a program's socket to the pages that listen."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import TypeAdapter
from starlette.types import Message

from foveate.errors import FoveateError, InputError, SetupError
from foveate.frames import Size
from foveate.gaze.clock import check_order, from_start
from foveate.gaze.recording import Samples
from foveate.server.limits import BusyError
from foveate.server.messages import Chunk, Inbox, conversation, send

# A page gets gaze about once a frame, however fast the tracker is.
GATHER_SECONDS, RETRY_SECONDS = 0.012, 1.0
MOST_WAITING_SAMPLES = 100_000
CHUNKS = TypeAdapter(Chunk)

Tracker = Callable[[], Iterator[Samples]]

log = logging.getLogger(__name__)


class _Listener:
    def __init__(self) -> None:
        self.chunks: list[Samples] = []
        self.samples, self.woken = 0, asyncio.Event()


class Relay:
    def __init__(self, screen: Size | None) -> None:
        self.screen, self.taken = screen, False
        self._listeners: set[_Listener] = set()
        self._began, self._latest_ms = time.monotonic(), 0.0

    def clock(self) -> Callable[[Samples], Samples]:
        """For one source. It goes on from the last one's time, so a tracker may restart during a reading."""
        origin, offset, latest = None, 0.0, 0.0

        def retimed(chunk: Samples) -> Samples:
            nonlocal origin, offset, latest
            if origin is None:
                origin, offset = (
                    chunk.time_ms[0],
                    max((time.monotonic() - self._began) * 1000, self._latest_ms),
                )
            times = from_start(chunk.time_ms, origin)
            latest = check_order(times, latest)
            self._latest_ms = math.ceil(offset) + latest
            return Samples(times + math.ceil(offset), chunk.x, chunk.y)

        return retimed

    def publish(self, chunk: Samples) -> None:
        for listener in self._listeners:
            listener.samples += len(chunk.time_ms)
            if listener.samples <= MOST_WAITING_SAMPLES:
                listener.chunks.append(chunk)
            listener.woken.set()

    @contextmanager
    def listening(self) -> Iterator[_Listener]:
        self._listeners.add(listener := _Listener())
        try:
            yield listener
        finally:
            self._listeners.remove(listener)

    def follow(
        self, tracker: Tracker, chunks: Iterator[Samples], stopped: threading.Event
    ) -> threading.Thread:
        """Relay `chunks` from a thread, and look for the tracker again whenever it is lost."""
        loop, self.taken = asyncio.get_running_loop(), True

        def relay(source: Iterator[Samples]) -> None:
            retimed = self.clock()
            for chunk in source:
                if stopped.is_set():
                    return
                if len(chunk.time_ms):
                    loop.call_soon_threadsafe(self.publish, retimed(chunk))
            log.warning("The tracker is lost; looking for it again.")

        def work() -> None:
            source: Iterator[Samples] | None = chunks
            while not stopped.is_set():
                try:
                    relay(source or tracker())
                except SetupError:
                    pass  # not back yet
                except FoveateError as error:
                    log.warning("No gaze: %r", str(error))
                source = None
                stopped.wait(RETRY_SECONDS)

        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        return thread


def relay_routes(relay: Relay) -> APIRouter:
    router = APIRouter()

    @router.websocket("/api/tracker")
    async def tracker(socket: WebSocket) -> None:
        async with conversation(socket):
            if relay.taken:
                raise BusyError("tracker: one is connected already; stop it first")
            inbox = Inbox(socket, CHUNKS, '{"type": "samples", "time_ms": [...], "x": [...], "y": [...]}')
            retimed, relay.taken = relay.clock(), True
            try:
                while True:
                    chunk = (await inbox.next()).arrays()
                    if chunk.scroll_x is not None or chunk.scroll_y is not None:
                        raise InputError("message: has scroll, which pages measure themselves; leave it out")
                    if len(chunk.time_ms):
                        relay.publish(retimed(chunk))
            finally:
                relay.taken = False

    @router.websocket("/api/gaze")
    async def gaze(socket: WebSocket) -> None:
        async with conversation(socket):
            with relay.listening() as listener:
                # A listener has nothing to say, so anything from it ends the conversation.
                leaving = asyncio.ensure_future(socket.receive())
                leaving.add_done_callback(lambda _: listener.woken.set())
                try:
                    await _forward(socket, listener, leaving, relay.screen)
                finally:
                    leaving.cancel()

    return router


async def _forward(
    socket: WebSocket, listener: _Listener, leaving: asyncio.Future[Message], screen: Size | None
) -> None:
    while await listener.woken.wait() and not leaving.done():
        if listener.samples > MOST_WAITING_SAMPLES:
            raise BusyError(f"gaze: over {MOST_WAITING_SAMPLES:,} samples are waiting; read them faster")
        chunks, listener.chunks, listener.samples = listener.chunks, [], 0
        listener.woken.clear()
        time_ms, x, y = np.concatenate([chunk[:3] for chunk in chunks], axis=1).round(3).tolist()
        await send(socket, "samples", time_ms=time_ms, x=x, y=y, screen=screen)
        await asyncio.sleep(GATHER_SECONDS)
    if leaving.result()["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
