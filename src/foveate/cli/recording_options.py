"""The options of reading a recording, or live gaze, which several commands share."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from foveate.errors import InputError, excerpt

if TYPE_CHECKING:
    from foveate.gaze.recording import Samples

Screen = Annotated[str | None, typer.Option(metavar="WxH", help="The screen in pixels.")]
ScreenCm = Annotated[str | None, typer.Option(metavar="WxH", help="Its size (default: 53 wide).")]
DistanceCm = Annotated[str | None, typer.Option(metavar="D", help="From the eyes (default: 60).")]
Column = Annotated[
    list[str] | None, typer.Option(metavar="KEY=NAME...", help="For any other table: time=T x=GazeX y=GazeY.")
]
TimeUnit = Annotated[str | None, typer.Option(metavar="s|ms|us|ns", help="Of the time column.")]
Origin = Annotated[
    str | None,
    typer.Option(metavar="top-left|bottom-left|centre", help="Of the gaze; from the last two, y runs up."),
]
Lsl = Annotated[
    str | None, typer.Option(metavar="NAME|auto", help="Take gaze from this LSL stream, or the only one.")
]
LslChannels = Annotated[
    list[str] | None, typer.Option(metavar="X Y...", help="Its channels, if it does not describe them.")
]
LslNetwork = Annotated[bool, typer.Option("--lsl-network", help="Look for it on other machines too.")]
Model = Annotated[Path | None, typer.Option(metavar="FILE", help="From `foveate relevance train`.")]
OperatingPoint = Annotated[
    str,
    typer.Option(metavar="balanced|emphasise|suppress", help="Even errors, few false alarms or few misses."),
]


def lsl_source(
    name: Lsl, screen: Screen, origin: Origin, channels: LslChannels, network: bool
) -> "Callable[[], Iterator[Samples]] | None":
    if name is None:
        if channels or network:
            raise InputError("lsl: no stream is named; add --lsl auto, or --lsl NAME")
        return None
    from foveate.gaze.lsl import lsl_gaze

    stream = None if name == "auto" else name
    return partial(lsl_gaze, stream, screen=screen, origin=origin, channels=channels, network=network)


def keywords(
    screen: Screen,
    column: Column,
    time_unit: TimeUnit,
    origin: Origin,
    screen_cm: ScreenCm = None,
    distance_cm: DistanceCm = None,
) -> dict[str, Any]:
    """For `read_recording`."""
    for pair in column or ():
        if "=" not in pair:
            raise InputError(f"column {excerpt(pair)}: cannot be read; give KEY=NAME, as in x=GazeX")
    columns = {key: name for key, _, name in (pair.partition("=") for pair in column or ())}
    geometry = {"screen": screen, "screen_cm": screen_cm, "distance_cm": distance_cm}
    return geometry | {"columns": columns, "time_unit": time_unit, "origin": origin}
