"""BIDS eye tracking: a table without a header, described by JSON files beside and above it."""

import re
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import TypeAdapter, ValidationError

from foveate.errors import InputError, excerpt
from foveate.files import read_text
from foveate.gaze.assembly import Assembly, Draft
from foveate.gaze.formats.eyes import Gaze
from foveate.gaze.screen import Screen
from foveate.gaze.sources import LINE
from foveate.gaze.text_files import TextFile, TextTable

MAX_MEGABYTES = 10
# The data set, a subject, a session and a kind of data.
LEVELS = 4
UNITS = {
    "s": "s",
    "second": "s",
    "seconds": "s",
    "ms": "ms",
    "millisecond": "ms",
    "milliseconds": "ms",
    "us": "us",
}


def recognises_file(file: TextFile) -> bool:
    """By its name, since it has no header to tell it by."""
    first_cell = file.first_lines[0].partition("\t")[0]
    return _name(file.path)[-1] in ("physio", "eyetrack") and bool(
        re.match(r"[-\d.]|n/a|nan", first_cell, re.I)
    )


def read_file(file: TextFile, assembly: Assembly) -> str:
    about, events = (_metadata(file.path, suffix) for suffix in (_name(file.path)[-1], "events"))
    if not isinstance(about.get("Columns"), list):
        raise InputError(
            f"{file.path}: has no JSON file that names its Columns; keep the BIDS folder together"
        )
    table = TextTable(file, "\t", list(map(str, about["Columns"])), skip=0)
    columns = {"time": table.find("(eye_)?time(stamp)?")} | {
        a: table.find(f"(eye1_)?{a}_coordinate") for a in "xy"
    }
    if not columns["x"] or not columns["y"]:
        raise InputError(f"{file.path}: has no x_coordinate and y_coordinate; give an eye-tracking recording")
    if (system := about.get("SampleCoordinateSystem", "gaze-on-screen")) != "gaze-on-screen":
        raise InputError(
            f"{file.path}: its gaze is {excerpt(system)}, and not on a screen; map it onto one first"
        )

    display = _entry(about, "StimulusPresentation") | _entry(events, "StimulusPresentation")
    _set_units(assembly, about, display, columns)
    rate = about.get("SamplingFrequency")
    if not columns["time"] and not (isinstance(rate, int | float) and 0.001 < rate < 10**6):
        raise InputError(
            f"{file.path}: has neither timestamps nor a SamplingFrequency; add one to its JSON file"
        )
    subject = next((part[4:] for part in _name(file.path) if part.startswith("sub-")), None)
    assembly.begin(Draft(screen=_screen(display), participant=subject))
    for text in table.blocks({key: columns[key] for key in ("x", "y", "time")}):
        block = Gaze.of().into(table.numbers(text, *columns))
        assembly.add(block if columns["time"] else block.with_columns(time=pl.col(LINE) / pl.lit(rate)))
    return "bids"


def _set_units(
    assembly: Assembly, about: dict[str, Any], display: dict[str, Any], columns: dict[str, Any]
) -> None:
    assembly.time_unit = (
        UNITS.get(str(_entry(about, columns["time"]).get("Units")).lower()) if columns["time"] else "s"
    )
    unit = str(
        _entry(about, columns["x"]).get("Units") or about.get("SampleCoordinateUnits") or "n/a"
    ).lower()
    if not unit.startswith(("pix", "px", "norm", "n/a", "a.u", "arbitrary")):
        raise InputError(f"{assembly.label}: its gaze is in {excerpt(unit)}; convert it to pixels")
    assembly.normalised = False if unit.startswith("p") else True if unit.startswith("norm") else None

    origin = str(display.get("ScreenOrigin") or about.get("EnvironmentCoordinates") or "").lower()
    if "left" in origin and "cent" not in origin:
        assembly.origin = "bottom-left" if "bottom" in origin or "lower" in origin else "top-left"
    elif "right" in origin:
        raise InputError(f"{assembly.label}: its origin is {excerpt(origin)}; count gaze from the left")
    elif assembly.options.origin is None:
        if origin:
            raise InputError(
                f"{assembly.label}: its origin is {excerpt(origin)}, and BIDS does not say which way y "
                "runs; give --origin centre if it runs upwards"
            )
        assembly.notes.append("The file gives no ScreenOrigin, so the top-left is assumed.")


def _screen(display: dict[str, Any]) -> Screen:
    def centimetres(metres: Any) -> Any:
        return round(metres * 100, 2) if isinstance(metres, int | float) else None

    pixels, size = (
        value if isinstance(value := display.get(key), list) else []
        for key in ("ScreenResolution", "ScreenSize")
    )
    return Screen.plausible(pixels, list(map(centimetres, size)), centimetres(display.get("ScreenDistance")))


def _name(path: Path) -> list[str]:
    """Its entities, such as sub-01, and last its suffix."""
    return path.name.partition(".")[0].split("_")


def _entry(metadata: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := metadata.get(key), dict) else {}


def _metadata(path: Path, suffix: str) -> dict[str, Any]:
    """By the inheritance principle: every file whose entities are among this one's, the nearest last."""
    files: list[Path] = []
    for folder in islice(path.absolute().parents, LEVELS):
        fitting = [
            file for file in folder.glob(f"*{suffix}.json") if set(_name(file)) <= {*_name(path)[:-1], suffix}
        ]
        files = sorted(fitting, key=lambda file: len(_name(file))) + files
        if (folder / "dataset_description.json").exists():
            break
    metadata: dict[str, Any] = {}
    for file in files:
        try:
            metadata |= TypeAdapter(dict[str, Any]).validate_json(read_text(file, MAX_MEGABYTES))
        except ValidationError:
            raise InputError(f"{file}: is no JSON object; check it with the BIDS validator") from None
    return metadata
