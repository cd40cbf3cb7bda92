"""The live stream: 20 readers at once through the server, and an hour in Python."""

import asyncio
import itertools
import json
import math
import time
from dataclasses import replace
from functools import partial

import httpx
import numpy as np
from photographs import USUAL, new_pictures
from timing import serving, timed
from websockets.asyncio.client import connect

import foveate
from foveate.frames import Size
from foveate.reading.layout import load_layout
from foveate.reading.simulation import simulate_reading

READERS, RATE_HZ, SECONDS = 20, 250, 30


def document(paragraphs):
    boxes = [{"id": n, "x": 320, "y": 80 + 250 * n, "width": 640, "height": 224} for n in range(paragraphs)]
    return load_layout({"width": 1280, "height": 250 * paragraphs + 160, "paragraphs": boxes})


def reading(layout, seed, seconds):
    """At the tracker's rate, and from the top again if the text ends first."""
    once = simulate_reading(layout, Size(1280, 720), seed, [str(n) for n in range(seed % 4, 2000, 4)])
    time_ms = np.arange(0, seconds * 1000, 1000 / RATE_HZ)
    series = {
        name: np.interp(time_ms % once.duration_ms, once.time_ms, getattr(once, name)).round(2)
        for name in ("x", "y", "scroll_y")
    }
    return replace(once, time_ms=time_ms, **series)


async def readers(address, layout, per_message, pictures):
    """Delays run from when a sample was due, so a sender that falls behind counts too."""
    trials = [reading(layout, seed, SECONDS) for seed in range(READERS)]
    starts = range(0, trials[0].samples, per_message)
    messages = [
        [
            json.dumps(
                {"type": "samples"} | {k: v.tolist() for k, v in part._asdict().items() if v is not None}
            )
            for part in (trial.part(slice(start, start + per_message)) for start in starts)
        ]
        for trial in trials
    ]
    sockets, delays = [await connect(f"ws://{address}/api/relevance", proxy=None) for _ in trials], []
    for socket in sockets:
        await socket.send(json.dumps({"type": "start", "layout": layout.to_dict()}))
    began = [time.perf_counter() + 1 + 0.25 * n / READERS for n in range(READERS)]

    async def speak(socket, texts, start):
        for index, text in enumerate(texts):
            if (early := start + ((index + 1) * per_message - 1) / RATE_HZ - time.perf_counter()) > 0:
                await asyncio.sleep(early)
            await socket.send(text)
        await socket.send('{"type": "finish"}')

    async def listen(socket, start):
        while (message := json.loads(await socket.recv()))["type"] == "update":
            delays.append((time.perf_counter() - start) * 1000 - message["time_ms"])
        assert message["type"] == "result", message

    async def predict_all_the_time():
        async with httpx.AsyncClient(timeout=600, trust_env=False) as client:
            for path in itertools.cycle(pictures):
                form = {"files": {"image": path.read_bytes()}, "data": {"target": "mug"}}
                (await client.post(f"http://{address}/api/plot", **form)).raise_for_status()

    predicting = asyncio.ensure_future(predict_all_the_time())
    await asyncio.gather(*map(speak, sockets, messages, began), *map(listen, sockets, began))
    predicting.cancel()
    return delays


def hour(paragraphs):
    """An early and a late stream take turns, so that the machine's moods meet both."""
    layout = document(paragraphs)
    trial, minute = reading(layout, 0, 3600), 60 * RATE_HZ
    streams = {start: foveate.RelevanceStream(layout) for start in (minute, 59 * minute)}
    costs = {start: [] for start in streams}
    for start, stream in streams.items():
        for chunk in foveate.replay(replace(trial, **trial.part(slice(start))._asdict()), math.inf):
            stream.push(*chunk)
    for offset in range(0, minute, 5):
        for start, stream in streams.items():
            chunk = trial.part(slice(start + offset, start + offset + 5))
            seconds, update = timed(partial(stream.push, *chunk))
            costs[start] += [seconds * 1000] * bool(update)
    early, late = map(np.mean, costs.values())
    print(f"| {paragraphs} | {early:.2f} | {late:.2f} | {timed(stream.finish)[0] * 1000:.0f} |")


def main(data):
    pictures = new_pictures(data, USUAL, 30)
    print(f"\n| {READERS} readers at {RATE_HZ} Hz: ms until an update | median | 99th percentile | worst |")
    print("|---|---|---|---|")
    with serving() as (address, _):
        for paragraphs, per_message, busy in (6, 1, False), (6, 1, True), (250, 4, False):
            delays = asyncio.run(readers(address, document(paragraphs), per_message, pictures * busy))
            figures = " | ".join(f"{value:.1f}" for value in np.percentile(delays, [50, 99, 100]))
            case = f"{paragraphs} paragraphs, {per_message} to a message" + ", and plots" * busy
            print(f"| {case} | {figures} |", flush=True)
    print("\n| paragraphs | an update in minute 2, ms | in minute 60 | the final result |\n|---|---|---|---|")
    for paragraphs in 6, 250:
        hour(paragraphs)
