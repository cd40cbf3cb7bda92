"""The plain table `time_ms,x,y`, and any other through a mapping of columns."""

from difflib import get_close_matches

import polars as pl

from foveate.errors import InputError, excerpt
from foveate.gaze.assembly import Assembly, Draft
from foveate.gaze.cleaning import MARKERS
from foveate.gaze.clock import MS_PER_UNIT
from foveate.gaze.formats.eyes import EYE_COLUMNS, EYES, Gaze, is_false
from foveate.gaze.read_options import MAPPED, ReadOptions
from foveate.gaze.sources import Table, plain_name

TIME = "time(stamp)?(?:[_ ][\\[(]?(s|ms|us|ns)[\\])]?)?"


def _columns(table: Table, options: ReadOptions) -> dict[str, str]:
    own = {key: table.find(key.replace("_", "[_ ]")) for key in MAPPED}
    own["time"] = table.find("time_ms") or table.find(TIME)
    own["subject"] = table.find("(subject|participant)([_ ]id)?")
    named = own | {key: plain_name(name) for key, name in options.columns.items()}
    return {key: name for key, name in named.items() if name and table.has(name)}


def recognises(table: Table, options: ReadOptions) -> bool:
    keys = _columns(table, options)
    return "time" in keys and any({f"{eye}x", f"{eye}y"} <= keys.keys() for eye in ("", "left_", "right_"))


def read(table: Table, assembly: Assembly) -> str:
    columns = _columns(table, assembly.options)
    for key in assembly.options.columns.keys() - columns.keys():
        raise InputError(
            f"{table.label}: has no column {excerpt(assembly.options.columns[key])}; check --column"
        )
    unused = set(table.names) - set(columns.values())
    for key in {"scroll_x", "scroll_y", "trial"} - columns.keys():
        for name in get_close_matches(key, unused, cutoff=0.88):
            raise InputError(f"{table.label}: the column {excerpt(name)} is not known; did you mean {key}?")
    unit = columns["time"].replace("_", " ").split()[-1].strip("[]()")
    assembly.time_unit, assembly.normalised = unit if unit in MS_PER_UNIT else None, None

    mapped_eyes = assembly.options.columns.keys() & set(EYE_COLUMNS)
    both = {"x", "y"} <= columns.keys() and not mapped_eyes
    eyes = [""] if both else [eye for eye in EYES if {f"{eye}_x", f"{eye}_y"} <= columns.keys()]
    numeric = ["time", *(f"{eye}_{axis}" if eye else axis for eye in eyes for axis in "xy")]
    numeric += [key for key in ("scroll_x", "scroll_y") if key in columns]
    lost = is_false("valid") if "valid" in columns else None
    gaze, unmarked = (Gaze.mean(*(Gaze.of(eye, lost, markers) for eye in eyes)) for markers in (MARKERS, ()))
    marked, unnamed = 0, "no trial" if "trial" in columns else None
    for text in table.blocks({key: columns.get(key) for key in (*numeric, "valid", "trial", "subject")}):
        block = table.numbers(text, *numeric)
        table.require_flags(block, "valid")
        marked += block.select((gaze.x.is_null() & unmarked.x.is_not_null()).sum()).item()
        # A column of whole numbers with an empty cell is saved as 1.0, 2.0.
        block = gaze.into(block).with_columns(
            pl.col("trial", "subject").cast(pl.String).str.strip_suffix(".0")
        )
        assembly.add_runs(
            block,
            ["subject", "trial"],
            lambda row: Draft(row["trial"] or unnamed, participant=row["subject"]),
        )
    if marked:
        assembly.notes.append(f"{marked} samples at exactly (0, 0) or (-1, -1) are read as lost.")
    return "table"
