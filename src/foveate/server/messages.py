"""What sockets receive, and how a conversation on one ends."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

import numpy as np
from fastapi import WebSocket, WebSocketDisconnect
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator
from pydantic_core import to_json

from foveate.errors import FoveateError, InputError, first_fault
from foveate.gaze.recording import Samples
from foveate.server import limits
from foveate.server.limits import BusyError, Rate

BAD_MESSAGE, TRY_LATER = 1008, 1013

Received = TypeVar("Received")
_Column = Annotated[list[float | None], Field(fail_fast=True)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Columns(_Strict):
    """Screen pixels and milliseconds. Lost gaze is null; scroll that is null or left out stays as it was."""

    time_ms: Annotated[list[float], Field(fail_fast=True)]
    x: _Column
    y: _Column
    scroll_x: _Column | None = None
    scroll_y: _Column | None = None

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        columns = self.x, self.y, self.scroll_x, self.scroll_y
        if any(column is not None and len(column) != len(self.time_ms) for column in columns):
            raise ValueError("the lists differ in length")
        return self

    def arrays(self) -> Samples:
        scrolls = (
            None if column is None else np.array(column, float) for column in (self.scroll_x, self.scroll_y)
        )
        return Samples(np.array(self.time_ms), np.array(self.x, float), np.array(self.y, float), *scrolls)


class Chunk(Columns):
    type: Literal["samples"]
    time_ms: Annotated[list[float], Field(fail_fast=True, max_length=limits.SAMPLES_PER_MESSAGE)]


class Start(_Strict):
    type: Literal["start"]
    layout: dict[str, Any]
    operating_point: str = "balanced"
    screen: str | tuple[int, int] | None = None


class Scroll(_Strict):
    type: Literal["scroll"]
    x: float | None = None
    y: float | None = None


class Finish(_Strict):
    type: Literal["finish"]


class Inbox(Generic[Received]):
    """A socket's messages of the expected kinds."""

    def __init__(self, socket: WebSocket, kinds: TypeAdapter[Received], form: str) -> None:
        self._socket, self._kinds, self._form = socket, kinds, form
        self._rate = Rate(limits.MESSAGES_PER_SECOND, "messages")

    async def next(self) -> Received:
        # Waiting messages arrive without a pause, in which other readers would have their turn.
        await asyncio.sleep(0)
        message = await self._socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        self._rate.take()
        try:
            return self._kinds.validate_json(message.get("text") or message.get("bytes") or "")
        except ValidationError as error:
            raise InputError(f"message: {first_fault(error.errors())[:200]}; send {self._form}") from None


async def send(socket: WebSocket, kind: str, **fields: Any) -> None:
    await socket.send_text(to_json({"type": kind, **fields}, inf_nan_mode="null").decode())


@asynccontextmanager
async def conversation(socket: WebSocket) -> AsyncIterator[None]:
    """A refusal is sent as a message, and closes the socket."""
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            yield
        except (FoveateError, BusyError) as error:
            await send(socket, "error", error=str(error))
            await socket.close(TRY_LATER if isinstance(error, BusyError) else BAD_MESSAGE)
        else:
            await socket.close()
