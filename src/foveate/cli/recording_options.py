"""The options of reading a recording, which `fixations` and `relevance` share."""

from typing import Annotated, Any

import typer

from foveate.errors import InputError, excerpt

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
