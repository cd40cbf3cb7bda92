"""Pupil Labs: gaze mapped onto a surface, from Pupil Player or Pupil Cloud."""

import polars as pl

from foveate.errors import InputError
from foveate.gaze.assembly import Assembly, Draft
from foveate.gaze.formats.eyes import Gaze
from foveate.gaze.read_options import ReadOptions
from foveate.gaze.sources import Table

CLOUD = "gaze position on surface {} [normalized]"
# Pupil Labs' advice, and Pupil Player's default.
MIN_CONFIDENCE = 0.6


def recognises(table: Table, options: ReadOptions) -> bool:
    core = table.has("gaze_timestamp") and table.find("x_norm|norm_pos_x")
    return bool(core or (table.has("timestamp [ns]") and table.find(r"gaze (position on surface )?x \[.*")))


def read(table: Table, assembly: Assembly) -> str:
    assembly.normalised = True
    if table.has("x_norm", "y_norm"):
        return _read_core(table, assembly)
    if table.has(CLOUD.format("x"), CLOUD.format("y")):
        return _read_cloud(table, assembly)
    raise InputError(
        f"{table.label}: is gaze in the scene camera, which moves with the head, and not on a screen; mark "
        "the screen as a surface (Surface Tracker or Marker Mapper), and export the gaze on that surface"
    )


def _read_core(table: Table, assembly: Assembly) -> str:
    assembly.time_unit, assembly.origin = "s", "bottom-left"
    columns = {"time": "gaze_timestamp", "x": "x_norm", "y": "y_norm", "confidence": "confidence"}
    gaze = Gaze.of(lost=pl.col("confidence") < MIN_CONFIDENCE, markers=())
    blocks = [gaze.into(table.numbers(text, *columns)) for text in table.blocks(columns)]
    assembly.begin(Draft())
    if blocks:
        # Each eye's camera has its own timing, so rows are not written in order.
        assembly.add(pl.concat(blocks).sort("time", maintain_order=True))
    return "pupil-core-surface"


def _read_cloud(table: Table, assembly: Assembly) -> str:
    if not table.has("section id") and assembly.options.origin is None:
        raise InputError(
            f"{table.label}: is from Neon Player, whose versions differ in the surface's origin; give "
            "--origin top-left or --origin bottom-left"
        )
    assembly.time_unit = "ns"
    columns = {"time": "timestamp [ns]", "x": CLOUD.format("x"), "y": CLOUD.format("y"), "blink": "blink id"}
    gaze = Gaze.of(lost=pl.col("blink") >= 0, markers=())
    for text in table.blocks(columns | {"section": "section id"}):
        assembly.add_runs(
            gaze.into(table.numbers(text, *columns)), ["section"], lambda row: Draft(row["section"])
        )
    return "pupil-cloud-surface"
