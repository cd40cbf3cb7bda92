"""Tobii Pro Lab's data export."""

from functools import partial
from typing import Any

import polars as pl

from foveate.errors import InputError
from foveate.gaze.assembly import Assembly, Draft
from foveate.gaze.formats.eyes import EYE_COLUMNS, EYES, Gaze, is_false
from foveate.gaze.read_options import ReadOptions
from foveate.gaze.screen import Screen
from foveate.gaze.sources import Table
from foveate.scanpath import Box

# Older exports name no units.
PIXELS, MILLIMETRES = r"( ?[\[(](dacs ?)?px[\])])?", r" ?[\[(](dacs ?)?mm[\])]"
BOX = {"box_x": "position x", "box_y": "position y", "box_width": "width", "box_height": "height"}
NUMBERS = {
    "time": r"(recording|computer) timestamp.*",
    **{axis: f"gaze point {axis}{PIXELS}" for axis in "xy"},
    **{key: f"gaze point {key.replace('_', ' ')}{PIXELS}" for key in EYE_COLUMNS},
    **{f"scroll_{axis}": f"viewport position {axis}{PIXELS}" for axis in "xy"},
    **{side: f"recording resolution {side}{PIXELS}" for side in ("width", "height")},
    **{key: f"presented media {name}{PIXELS}" for key, name in BOX.items()},
}
# Only the first rows are looked at for these.
GEOMETRY = {
    **{f"{eye}_mm": f"gaze point {eye} x{MILLIMETRES}" for eye in EYES},
    **{f"{eye}_z": f"eye position {eye} z{MILLIMETRES}" for eye in EYES},
}
TEXTS = {
    "sensor": "sensor",
    "event": "event",
    "mouse": "mouse position x.*",
    "participant": "participant name",
    "recording": "recording name",
    "stimulus": "presented stimulus name",
    "media": "presented media name",
    **{f"{eye}_valid": f"validity {eye}" for eye in EYES},
}
GEOMETRY_ROWS = 200


def recognises(table: Table, options: ReadOptions) -> bool:
    return bool(table.find(NUMBERS["time"]))


def read(table: Table, assembly: Assembly) -> str:
    if table.find(r"gaze point 3d x.*|gaze 3d position.*|gaze point x \[mcs px\]"):
        raise InputError(
            f"{table.label}: is gaze in the scene camera of Tobii's glasses, which moves with the head; "
            "map it onto a snapshot of the screen in Pro Lab, and name the mapped columns with --column"
        )
    columns = {key: table.find(pattern) for key, pattern in (NUMBERS | GEOMETRY | TEXTS).items()}
    if not any(columns[key] for key in ("x", "left_x", "right_x")):
        raise InputError(
            f"{table.label}: has no gaze in pixels; export it with the columns Gaze point X and Y"
        )
    unit = str(columns["time"]).partition("timestamp")[2].strip(" []()")
    assembly.time_unit = "ms" if unit == "ms" else "us" if unit else None

    eyes = [Gaze.of(eye, is_false(f"{eye}_valid")) for eye in EYES]
    gaze = Gaze.mean(*eyes).otherwise(Gaze.of(lost=is_false("left_valid") & is_false("right_valid")))
    for text in table.blocks(columns):
        samples = text.filter(_is_sample(columns))
        block = gaze.into(table.numbers(samples, *NUMBERS))
        describe = partial(_draft, *_geometry(table, block.drop_nulls("x").head(GEOMETRY_ROWS)))
        assembly.add_runs(block, ["participant", "recording", "stimulus", "media"], describe)
    return "tobii-pro-lab"


def _is_sample(columns: dict[str, str | None]) -> pl.Expr:
    """Other rows are events, the mouse or other sensors."""
    if columns["sensor"]:
        return pl.col("sensor").str.strip_chars().str.to_lowercase() == "eye tracker"
    if columns["left_valid"] or columns["right_valid"]:
        return pl.any_horizontal(pl.col("left_valid", "right_valid").cast(pl.String) != "")
    return pl.all_horizontal(pl.col("event", "mouse").cast(pl.String).fill_null("") == "")


def _geometry(table: Table, block: pl.DataFrame) -> tuple[float | None, float | None]:
    """Centimetres per pixel, from gaze in both units, and the eyes' distance from the screen."""
    ratios = [
        pl.when(pl.col(f"{eye}_x").abs() > 100).then(pl.col(f"{eye}_mm") / pl.col(f"{eye}_x")) for eye in EYES
    ]
    rows = table.numbers(block, *GEOMETRY)
    pitch, distance = rows.select(
        pitch=pl.coalesce(ratios).median(), z=pl.coalesce("left_z", "right_z").median()
    ).row(0)
    return pitch and pitch / 10, distance and round(distance / 10, 1)


def _draft(pixel_cm: float | None, distance_cm: float | None, row: dict[str, Any]) -> Draft:
    pixels, box = (row["width"], row["height"]), [row[key] for key in BOX]
    size_cm = [round(side * pixel_cm, 1) for side in pixels if side and pixel_cm]
    return Draft(
        row["stimulus"] or "no stimulus",
        Screen.plausible(pixels, size_cm, distance_cm),
        row["participant"],
        row["media"] or row["stimulus"],
        None if None in box else Box(*box),
        calibration=(row["stimulus"] or "").lower().replace(" ", "").startswith("eyetrackercalibration"),
    )
