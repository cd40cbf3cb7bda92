"""SMI: the text export of BeGaze and the IDF Converter, and BeGaze's later raw data export."""

import re

import polars as pl

from foveate.errors import InputError
from foveate.gaze.assembly import Assembly, Draft
from foveate.gaze.formats.eyes import EYE_COLUMNS, EYES, Gaze
from foveate.gaze.read_options import ReadOptions
from foveate.gaze.screen import Screen
from foveate.gaze.sources import Table

TIME = r"time|recordingtime \[ms\]"
COLUMNS = {
    f"{eye}_{axis}": rf"({eye[0]} por|point of regard {eye}) {axis} \[px\]" for eye in EYES for axis in "xy"
} | {
    "x": r"b por x \[px\]",
    "y": r"b por y \[px\]",
    "time": TIME,
    "type": "type|category group",
    "trial": "trial",
    "stimulus": "stimulus",
    "who": "participant",
}


def recognises(table: Table, options: ReadOptions) -> bool:
    return bool(table.find(TIME) and any(table.find(COLUMNS[key]) for key in ("x", "left_x", "right_x")))


def read(table: Table, assembly: Assembly) -> str:
    if table.has("b por x [px]", "frame"):
        raise InputError(
            f"{table.label}: is gaze in the scene camera of SMI's glasses, which moves with the head; map it "
            "onto a reference view in BeGaze, and export that"
        )
    assembly.time_unit = "us" if table.has("time") else "ms"
    settings = {
        key.strip(' #"').lower(): value.strip(' \t;,"')
        for key, _, value in (line.partition(":") for line in table.preamble)
    }

    def numbers(key: str, unit: float = 1) -> list[float]:
        return [float(text) / unit for text in re.findall(r"\d+(?:\.\d+)?", settings.get(key, ""))]

    distances = numbers("head distance [mm]", 10)
    screen = Screen.plausible(
        numbers("calibration area"), numbers("stimulus dimension [mm]", 10), *distances[:1]
    )
    gaze = Gaze.mean(*map(Gaze.of, EYES)).otherwise(Gaze.of())
    is_sample = pl.col("type").fill_null("SMP").str.strip_chars().str.to_uppercase().is_in(["SMP", "EYE"])
    for text in table.blocks({key: table.find(pattern) for key, pattern in COLUMNS.items()}):
        assembly.add_runs(
            gaze.into(table.numbers(text.filter(is_sample), "time", "x", "y", *EYE_COLUMNS)),
            ["who", "trial", "stimulus"],
            lambda row: Draft(
                row["trial"], screen, row["who"] or settings.get("subject") or None, row["stimulus"]
            ),
        )
    return "smi-begaze"
