"""A recording of the gazeRE data set (Barz, Bhatti and Sonntag, 2021)."""

import polars as pl

from foveate.frames import Size
from foveate.gaze.assembly import Assembly, Draft
from foveate.gaze.formats.eyes import Gaze
from foveate.gaze.read_options import ReadOptions
from foveate.gaze.screen import Screen
from foveate.gaze.sources import Table

# The study's 27-inch monitor.
SCREEN = Screen(Size(2560, 1440), (59.8, 33.6), 60.0)
COLUMNS = {"time": "timestamp", "x": "gaze_x", "y": "gaze_y", "in_document": "gaze_y_abs", "bar": "scroll_y"}


def recognises(table: Table, options: ReadOptions) -> bool:
    return table.has(*COLUMNS.values())


def read(table: Table, assembly: Assembly) -> str:
    assembly.time_unit, assembly.origin = "s", "bottom-left"
    assembly.begin(Draft(screen=SCREEN))
    if blocks := [table.numbers(text, *COLUMNS) for text in table.blocks(COLUMNS)]:
        # The scroll bar runs ahead of the gaze by a sample or two, so it gives only the document's length.
        below = pl.col("in_document") - pl.col("y")
        longest = pl.when(pl.col("bar") > 0).then(below / pl.col("bar")).median().fill_null(0)
        samples = pl.concat(blocks).with_columns(scroll_y=(longest.round() - below.round()).abs())
        assembly.add(Gaze.of().into(samples))
    return "gazere"
