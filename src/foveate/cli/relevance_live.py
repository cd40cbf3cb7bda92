"""foveate relevance live"""

import json
import math
import signal
import threading
from collections.abc import Iterator
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foveate.cli import recording_options as reading
from foveate.cli.common import Json
from foveate.cli.relevance_score import describe
from foveate.errors import InputError, printable

if TYPE_CHECKING:
    from foveate.gaze.recording import Samples
    from foveate.reading.live import Update

LINE_EVERY_MS, LISTED = 1000, 5


def live(
    layout: Annotated[Path, typer.Option(metavar="LAYOUT.json", help="Where the paragraphs are.")],
    lsl: reading.Lsl = None,
    lsl_channels: reading.LslChannels = None,
    lsl_network: reading.LslNetwork = False,
    replay: Annotated[
        Path | None, typer.Option(metavar="RECORDING", help="Play this in place of a tracker.")
    ] = None,
    trial: Annotated[str | None, typer.Option(metavar="ID", help="Which of its trials.")] = None,
    speed: Annotated[float, typer.Option(help="How many times as fast.")] = 1.0,
    model: reading.Model = None,
    operating_point: reading.OperatingPoint = "balanced",
    screen: reading.Screen = None,
    column: reading.Column = None,
    time_unit: reading.TimeUnit = None,
    origin: reading.Origin = None,
    as_json: Json = False,
) -> None:
    """Follow the probabilities while someone reads, until the gaze ends or Ctrl+C.

    \b
    Examples:
      foveate relevance live --layout page.json --lsl auto --screen 1920x1080
      foveate relevance live --layout page.json --replay recording.tsv --speed 4 --json
    LSL has no scroll signal. For a page that scrolls, use `foveate serve --lsl auto`.
    """
    from foveate.gaze.replay import replay as play
    from foveate.gaze.screen import Screen
    from foveate.reading.layout import load_layout
    from foveate.reading.live import RelevanceStream
    from foveate.reading.placing import overflows, shown_area
    from foveate.reading.sessions import single_session

    boxes, tracker = load_layout(layout), reading.lsl_source(lsl, screen, origin, lsl_channels, lsl_network)
    if replay is not None and tracker is None:
        options = reading.keywords(screen, column, time_unit, origin)
        recorded = single_session(replay, boxes, trial, options).only_trial()
        stream = RelevanceStream(
            boxes, model=model, operating_point=operating_point, screen=recorded.screen.pixels
        )
        chunks = play(recorded, speed)
    elif replay is None and tracker is not None:
        stream = RelevanceStream(boxes, model=model, operating_point=operating_point, screen=screen)
        if overflows(boxes, shown_area(boxes, Screen.checked(screen))):
            raise InputError(
                f"{layout}: is taller than its viewport, and LSL has no scroll signal; show the text with "
                "`foveate serve --lsl auto`"
            )
        chunks = _while_seen(tracker())
    else:
        raise InputError("relevance live: takes one source of gaze; give --lsl auto, or --replay RECORDING")

    stopped, due_ms = threading.Event(), 0.0
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stopped.set())
    for chunk in takewhile(lambda _: not stopped.is_set(), chunks):
        if (update := stream.push(*chunk)) and (as_json or update.time_ms >= due_ms):
            print(json.dumps({"type": "update", **asdict(update)}) if as_json else _line(update), flush=True)
            due_ms = update.time_ms + LINE_EVERY_MS
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = stream.finish()
    except InputError as error:
        raise InputError(f"{replay or 'LSL'}: {str(error).removeprefix('recording: ')}") from None
    print(json.dumps({"type": "result", **asdict(stream.current)}) if as_json else f"\n{describe(result)}")


def _while_seen(chunks: Iterator["Samples"]) -> Iterator["Samples"]:
    """Lost gaze before the reader comes, and after they leave, is no hole in the reading."""
    held: list[Samples] | None = None
    for chunk in chunks:
        if any(map(math.isfinite, chunk.x)):
            yield from [*(held or ()), chunk]
            held = []
        else:
            if held is not None and len(chunk.x):
                held.append(chunk)
            yield chunk._replace(time_ms=chunk.x[:0], x=chunk.x[:0], y=chunk.x[:0])


def _line(update: "Update") -> str:
    read = sorted((row for row in update.paragraphs if row["visited"]), key=lambda row: -row["probability"])
    best = "  ".join(f"{row['paragraph'][:20]} {row['probability']:.2f}" for row in read[:LISTED])
    return printable(f"{update.time_ms / 1000:6.0f} s  {update.problem or best or 'reading begins'}")
