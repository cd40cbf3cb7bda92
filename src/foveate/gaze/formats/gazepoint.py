"""Gazepoint: logs of the Open Gaze API, and Gazepoint Analysis's `*_all_gaze.csv`."""

from foveate.gaze.assembly import Assembly, Draft
from foveate.gaze.formats.eyes import EYE_COLUMNS, EYES, Gaze, is_false
from foveate.gaze.read_options import ReadOptions
from foveate.gaze.sources import Table

TIME = r"time( ?\(.*\))?"


def recognises(table: Table, options: ReadOptions) -> bool:
    return bool(table.find(TIME) and table.find("[blr]pogx"))


def read(table: Table, assembly: Assembly) -> str:
    assembly.time_unit, assembly.normalised = "s", True
    # The "best" point of gaze is already the mean of the valid eyes.
    best = table.has("bpogx")
    columns = {"time": table.find(TIME), "media": "media_id", "name": "media_name"}
    for eye in [""] if best else EYES:
        prefix = f"{eye}_" if eye else ""
        columns |= {f"{prefix}{part}": f"{eye[:1] or 'b'}pog{part}" for part in "xyv"}
    gaze = (
        Gaze.of(lost=is_false("v"))
        if best
        else Gaze.mean(*(Gaze.of(eye, is_false(f"{eye}_v")) for eye in EYES))
    )
    for text in table.blocks(columns):
        block = gaze.into(table.numbers(text, "time", *("xy" if best else EYE_COLUMNS)))
        assembly.add_runs(block, ["media", "name"], lambda row: Draft(row["media"], stimulus=row["name"]))
    return "gazepoint-analysis" if table.has("media_id") else "gazepoint-api"
