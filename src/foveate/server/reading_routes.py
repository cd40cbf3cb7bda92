"""Streaming relevance, and the files that the replay and layout pages bring."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Form, Response, UploadFile, WebSocket
from pydantic import Field, TypeAdapter

from foveate.errors import InputError
from foveate.frames import Size
from foveate.reading.layout import load_layout
from foveate.reading.live import RelevanceStream
from foveate.reading.model import RelevanceModel
from foveate.reading.simulation import simulate_reading
from foveate.server import jobs, limits
from foveate.server.messages import Chunk, Finish, Inbox, Scroll, Start, conversation, send
from foveate.server.search_routes import uploaded
from foveate.server.worker import Worker

STARTS = TypeAdapter(Start)
READINGS: TypeAdapter[Chunk | Scroll | Finish] = TypeAdapter(
    Annotated[Chunk | Scroll | Finish, Field(discriminator="type")]
)


def reading_routes(worker: Worker, model: RelevanceModel) -> APIRouter:
    router = APIRouter()

    @router.websocket("/api/relevance")
    async def relevance(socket: WebSocket) -> None:
        async with conversation(socket):
            stream = await asyncio.to_thread(_begin, await _start(socket), model)
            inbox = Inbox(socket, READINGS, "samples, scroll or finish, as /docs describes")
            while not isinstance(message := await inbox.next(), Finish):
                if isinstance(message, Scroll):
                    stream.scroll_to(x=message.x, y=message.y)
                elif stream.samples + len(message.time_ms) > limits.SAMPLES_PER_READING:
                    raise InputError(
                        f"reading: is over {limits.SAMPLES_PER_READING:,} samples; finish it sooner"
                    )
                elif update := stream.push(*message.arrays()):
                    await send(socket, "update", **vars(update))
            await asyncio.to_thread(stream.finish)
            await send(socket, "result", **vars(stream.current))

    @router.post("/api/recording")
    async def recording(
        recording: UploadFile,
        layout: UploadFile,
        trial: Annotated[str, Form(description="Which trial, if it has several.")] = "",
        screen: Annotated[str, Form(description="WxH, if the file lacks it.")] = "",
        origin: Annotated[str, Form(description="top-left, bottom-left or centre.")] = "",
    ) -> Response:
        """A tracker's export and its layout, as the layout, screen and samples that /api/relevance takes."""
        files, options = (
            map(uploaded, (recording, layout)),
            {"screen": screen or None, "origin": origin or None},
        )
        body = await worker.run(jobs.read_for_replay, *await asyncio.gather(*files), trial or None, options)
        return Response(body, media_type="application/json")

    @router.post("/api/layout")
    def layout(layout: dict[str, Any]) -> dict[str, Any]:
        """Check a layout, and return it as its file should be."""
        return load_layout(layout).to_dict()

    @router.get("/api/operating-points")
    async def operating_points() -> dict[str, Any]:
        """The relevance model's thresholds, with their rates on held-out parts of its training data."""
        return {kind: branch.operating_points for kind, branch in model.branches.items()}

    return router


async def _start(socket: WebSocket) -> Start:
    form = '{"type": "start", "layout": {...}} first'
    try:
        return await asyncio.wait_for(Inbox(socket, STARTS, form).next(), limits.START_SECONDS)
    except TimeoutError:
        raise InputError(f"socket: was silent for {limits.START_SECONDS} seconds; send {form}") from None


def _begin(start: Start, model: RelevanceModel) -> RelevanceStream:
    layout = load_layout(start.layout)
    if layout.boxes[:, 3].sum() > limits.LONGEST_TEXT * layout.column_width:
        raise InputError(f"layout: its text is over {limits.LONGEST_TEXT:,} times as tall as wide; split it")
    return RelevanceStream(layout, model=model, operating_point=start.operating_point, screen=start.screen)


def warm_up(model: RelevanceModel) -> None:
    """Compile and load now what would otherwise hold up the first reader."""
    count = 1 if list(model.branches) == ["one_paragraph"] else 2
    boxes = [{"id": n, "x": 0, "y": 100 * n, "width": 600, "height": 90} for n in range(count)]
    layout = load_layout({"width": 600, "height": 200, "paragraphs": boxes})
    stream = RelevanceStream(layout, model=model)
    stream.push(*simulate_reading(layout, Size(600, 200)).part())
    stream.finish()
