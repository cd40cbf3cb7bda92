"""Any tracker's export -> a recording. The format is told by the content."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from foveate.errors import InputError, excerpt
from foveate.gaze.assembly import Assembly
from foveate.gaze.data_frames import FrameTable
from foveate.gaze.formats import (
    bids,
    eyelink,
    gazepoint,
    gazere,
    jspsych,
    plain,
    pupil,
    smi,
    tobii_lab,
    tobii_sdk,
)
from foveate.gaze.read_options import ReadOptions
from foveate.gaze.recording import Recording
from foveate.gaze.sources import Table
from foveate.gaze.text_files import TextFile

TABLE_FORMATS = (tobii_lab, tobii_sdk, gazepoint, smi, pupil, jspsych, gazere, plain)
SAVED_OTHERWISE = {
    b"SR_RESEARCH": "is EyeLink's binary EDF; convert it with SR Research's edf2asc",
    b"PK\x03\x04": "is a spreadsheet or an archive; save the samples as CSV",
    b"\x89HDF": "is an HDF5 file; save the samples as CSV or Parquet",
    b"\xff\xfe": "is not UTF-8 text; save it as UTF-8",
    b"\xfe\xff": "is not UTF-8 text; save it as UTF-8",
}


def read_recording(
    source: str | os.PathLike[str] | Any,
    *,
    screen: str | Sequence[int] | None = None,
    screen_cm: str | Sequence[float] | None = None,
    distance_cm: float | str | None = None,
    columns: Mapping[str, str] | None = None,
    time_unit: str | None = None,
    origin: str | None = None,
) -> Recording:
    """Read a tracker's file, or a pandas or Polars frame.

    `screen` (pixels), `screen_cm` and `distance_cm` go before what the file says. `columns` maps time, x, y
    and so on to the names in a table of no known format. `time_unit` is s, ms, us or ns; `origin` is
    top-left, bottom-left or centre. Bad input raises `InputError`.
    """
    options = ReadOptions.checked(screen, screen_cm, distance_cm, columns, time_unit, origin)
    if not isinstance(source, str | os.PathLike):
        assembly = Assembly(None, options)
        return assembly.finish(_read_table([FrameTable.of(source)], assembly))
    path = Path(source)
    assembly, file = Assembly(path, options), TextFile(path)
    for signature, problem in SAVED_OTHERWISE.items():
        if file.start.startswith(signature):
            raise InputError(f"{path}: {problem}")
    if file.start.startswith(b"PAR1"):
        return assembly.finish(_read_table([FrameTable.from_parquet(path)], assembly))
    if not options.columns:
        for kind in eyelink, bids, jspsych:
            if kind.recognises_file(file):
                return assembly.finish(kind.read_file(file, assembly))
    return assembly.finish(_read_table(file.possible_tables(), assembly))


def _read_table(tables: Sequence[Table], assembly: Assembly) -> str:
    """Returns the format's name."""
    mapped = assembly.options.columns
    for table in tables:
        for kind in [plain] if mapped else TABLE_FORMATS:
            if kind.recognises(table, assembly.options):
                return str(kind.read(table, assembly))
    if not tables:
        raise InputError(
            f"{assembly.label}: is empty, or holds no table; give a tracker's export of gaze samples"
        )
    names = excerpt(max((table.header for table in tables), key=len), 150)
    if mapped:
        raise InputError(f"{assembly.label}: lacks a column for time, x or y among {names}; check --column")
    raise InputError(
        f"{assembly.label}: is in no known format, with the columns {names}; export raw gaze samples, or "
        "name the columns: --column time=NAME x=NAME y=NAME"
    )
