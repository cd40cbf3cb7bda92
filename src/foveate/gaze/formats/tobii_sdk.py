"""Gaze that a program saved from the Tobii Pro SDK, or from the older Analytics SDK."""

import polars as pl

from foveate.gaze.assembly import Assembly, Draft
from foveate.gaze.formats.eyes import EYE_COLUMNS, EYES, Gaze, is_false
from foveate.gaze.read_options import ReadOptions
from foveate.gaze.sources import Table

POINT = "{}_gaze_point_on_display_area"
# From 0, certainly found, to 4, certainly not.
PROBABLY_LOST = 3


def recognises(table: Table, options: ReadOptions) -> bool:
    return bool(table.find(POINT.format("(left|right)") + "(_x)?|[lr]gazepos2dx"))


def read(table: Table, assembly: Assembly) -> str:
    assembly.time_unit, assembly.normalised = "us", True
    return _read_older(table, assembly) if table.find("[lr]gazepos2dx") else _read_pro(table, assembly)


def _read_pro(table: Table, assembly: Assembly) -> str:
    # The system's clock is often saved with too few digits.
    columns = {"time": table.find("device_time_stamp") or "system_time_stamp", "trial": "trial"}
    if not table.has("device_time_stamp"):
        assembly.notes.append("There is no device_time_stamp, so time is the system's, which may be coarser.")
    for eye in EYES:
        columns |= {eye: POINT.format(eye), f"{eye}_valid": f"{eye}_gaze_point_validity"}
        columns |= {f"{eye}_{axis}": f"{POINT.format(eye)}_{axis}" for axis in "xy"}
    pairs = {
        f"{eye}_{axis}": pl.col(eye)
        .str.strip_chars("()[] ")
        .str.splitn(",", 2)
        .struct[index]
        .str.strip_chars()
        for eye in EYES
        if table.has(POINT.format(eye))
        for index, axis in enumerate("xy")
    }
    gaze = Gaze.mean(*(Gaze.of(eye, is_false(f"{eye}_valid")) for eye in EYES))
    for text in table.blocks(columns):
        block = table.numbers(text.with_columns(**pairs), "time", *EYE_COLUMNS)
        assembly.add_runs(gaze.into(block), ["trial"], lambda row: Draft(row["trial"]))
    return "tobii-pro-sdk"


def _read_older(table: Table, assembly: Assembly) -> str:
    columns = {"time": "time"} | {f"{eye}_valid": f"{eye[0]}validity" for eye in EYES}
    columns |= {f"{eye}_{axis}": f"{eye[0]}gazepos2d{axis}" for eye in EYES for axis in "xy"}
    if not table.has("time"):
        columns["time"], assembly.time_unit = "reltimestamp", "ms"
    gaze = Gaze.mean(*(Gaze.of(eye, pl.col(f"{eye}_valid") >= PROBABLY_LOST, (0, -1)) for eye in EYES))
    for text in table.blocks(columns | {"trial": "trial"}):
        assembly.add_runs(
            gaze.into(table.numbers(text, *columns)), ["trial"], lambda row: Draft(row["trial"])
        )
    return "tobii-analytics-sdk"
