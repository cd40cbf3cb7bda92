"""jsPsych's data with the WebGazer extension, as CSV or JSON: a row per trial, with its samples in a cell."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any

import polars as pl
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from typing_extensions import TypedDict

from foveate.errors import InputError
from foveate.files import read_text
from foveate.gaze.assembly import Assembly, Draft
from foveate.gaze.formats.eyes import Gaze
from foveate.gaze.read_options import ReadOptions
from foveate.gaze.screen import Screen
from foveate.gaze.sources import LINE, MISSING, Table
from foveate.gaze.text_files import TextFile
from foveate.scanpath import Box

MAX_MEGABYTES = 500
LONGEST_NAME = 200


def _unpacked(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    return None if cell.strip().upper() in (*MISSING, '"') else json.loads(cell)


class _Sample(TypedDict):
    t: float
    x: float | None
    y: float | None


class _Target(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    x: float
    y: float
    width: float
    height: float


class _Row(BaseModel):
    trial_index: Any = None
    trial_type: Any = None
    stimulus: Any = None
    subject_id: Any = None
    subject: Any = None
    participant_id: Any = None
    width: Any = None
    height: Any = None
    webgazer_data: Annotated[list[_Sample] | None, BeforeValidator(_unpacked)] = None
    webgazer_targets: Annotated[Any, BeforeValidator(_unpacked)] = None


def recognises(table: Table, options: ReadOptions) -> bool:
    return table.has("webgazer_data")


def read(table: Table, assembly: Assembly) -> str:
    blocks = table.blocks({name: name for name in ("webgazer_data", *_Row.model_fields)})
    return _read_rows((row for block in blocks for row in block.iter_rows(named=True)), assembly)


def recognises_file(file: TextFile) -> bool:
    return "".join(file.first_lines[:5]).lstrip().startswith(("[", "{")) and b'"trial_type"' in file.start


def read_file(file: TextFile, assembly: Assembly) -> str:
    text = read_text(file.path, MAX_MEGABYTES)
    try:
        try:
            parts = [json.loads(text)]
        except ValueError:  # servers such as JATOS write a result on each line
            parts = [json.loads(line) for line in text.split("\n") if line.strip()]
        listed = (part.get("trials", [part]) if isinstance(part, dict) else part for part in parts)
        rows = [row for trials in listed for row in trials]
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{file.path}: is damaged JSON; give jsPsych's list of trials") from None
    return _read_rows(rows, assembly)


def _read_rows(rows: Iterable[Any], assembly: Assembly) -> str:
    assembly.time_unit, window = "ms", Screen()
    for number, cells in enumerate(rows, start=1):
        try:
            row = _Row.model_validate(cells)
        except (ValidationError, RecursionError):
            raise InputError(
                f"{assembly.label}: row {number}: its gaze is cut short or damaged, as spreadsheets leave "
                "long cells; give the file that jsPsych wrote"
            ) from None
        if row.trial_type == "browser-check":
            size = pl.Series([str(row.width), str(row.height)]).cast(pl.Float64, strict=False).to_list()
            window = Screen.plausible(size).over(window)
        if row.webgazer_data == []:
            assembly.notes.append(f"Row {number} was meant to record gaze, but has no sample.")
        elif row.webgazer_data:
            assembly.begin(_draft(row, window))
            samples = pl.DataFrame(row.webgazer_data, dict.fromkeys("txy", pl.Float64)).fill_nan(None)
            assembly.add(
                Gaze.of().into(samples.rename({"t": "time"}).with_columns(pl.lit(number).alias(LINE)))
            )
    return "jspsych-webgazer"


def _draft(row: _Row, window: Screen) -> Draft:
    targets = list(row.webgazer_targets.values()) if isinstance(row.webgazer_targets, dict) else []
    box = None
    if len(targets) == 1:
        with suppress(ValidationError):
            box = Box(**_Target.model_validate(targets[0]).model_dump())
    named = (
        isinstance(row.stimulus, str) and "<" not in row.stimulus and 0 < len(row.stimulus) <= LONGEST_NAME
    )
    return Draft(
        None if row.trial_index is None else str(row.trial_index),
        window,
        next((str(name) for name in (row.subject_id, row.subject, row.participant_id) if name), None),
        stimulus=row.stimulus if named else None,
        stimulus_box=box,
        calibration=row.trial_type in ("webgazer-calibrate", "webgazer-validate"),
    )
