"""COCO-Search18's JSON form: a list with one record per scanpath."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from foveate.errors import InputError, excerpt
from foveate.files import read_text
from foveate.scanpath import Box, Fixation, Scanpath
from foveate.search.datasets.trial import MAX_COORDINATE, MAX_DURATION_MS, MAX_FIXATIONS, HumanTrial
from foveate.search.targets import trial_target
from foveate.tables import FALSE

MAX_MEGABYTES = 500

Pixel = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Duration = Annotated[float, Field(ge=0, le=MAX_DURATION_MS)]


def _plain(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


class _Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    name: str
    task: str | None = None
    condition: Annotated[Literal["present", "absent", "freeview"], BeforeValidator(_plain)]
    bbox: tuple[Pixel, Pixel, Pixel, Pixel] | None = None
    correct: object = None
    x: list[Pixel] = Field(alias="X", min_length=1, max_length=MAX_FIXATIONS)
    y: list[Pixel] = Field(alias="Y")
    durations: list[Duration] = Field(alias="T")


def read_coco_search(path: Path) -> Iterator[HumanTrial]:
    """A trial for each scanpath."""
    for number, record in enumerate(_read_records(path), start=1):
        try:
            target, scanpath = trial_target(record.task, record.condition), _scanpath(record)
        except InputError as error:
            raise InputError(f"{path}: scanpath {number}: {error}") from None
        present = record.condition == "present"
        box = Box(*record.bbox) if record.bbox and present else None
        yield HumanTrial(
            record.name, target, present, box, [scanpath], [str(record.correct).lower() not in FALSE]
        )


def _read_records(path: Path) -> list[_Record]:
    try:
        return TypeAdapter(Annotated[list[_Record], Field(fail_fast=True, min_length=1)]).validate_json(
            read_text(path, MAX_MEGABYTES)
        )
    except ValidationError as error:
        first = error.errors()[0]
        index, *field = first["loc"] or (None,)
        place = f"scanpath {index + 1}: " if isinstance(index, int) else ""
        place += f"{excerpt(field[0])}: " if field else ""
        raise InputError(
            f"{path}: {place}{first['msg']}; give a JSON list of {{name, task, condition, X, Y, T}}, "
            "or a .csv table"
        ) from None


def _scanpath(record: _Record) -> Scanpath:
    count = len(record.x)
    # The published files cut some coordinates but not their durations; the first ones match.
    if len(record.y) != count or len(record.durations) < count:
        raise InputError(
            f"has {count} X, {len(record.y)} Y and {len(record.durations)} T; give all three per fixation"
        )
    return Scanpath(tuple(map(Fixation, record.x, record.y, record.durations)))
