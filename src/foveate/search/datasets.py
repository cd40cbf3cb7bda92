"""People's search scanpaths, in COCO-Search18's JSON form."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from foveate.errors import InputError, excerpt
from foveate.files import read_text
from foveate.scanpath import Box, Scanpath
from foveate.search.pictures import picture_size
from foveate.search.targets import normalise_target

MAX_MEGABYTES = 500
MAX_FIXATIONS = 500
# A ninth of the picture. It holds all of a 512x320 frame on 1680x1050 images, and under a tenth of real gaze.
CORNER = 1 / 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HumanTrial:
    """One picture and one target, with everybody who searched for it."""

    image: str
    target: str
    present: bool
    target_box: Box | None
    scanpaths: list[Scanpath]


def _plain(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


class _Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    name: str
    task: str
    condition: Annotated[Literal["present", "absent"], BeforeValidator(_plain)]
    bbox: tuple[float, float, float, float] | None = None
    x: list[float] = Field(alias="X", min_length=1, max_length=MAX_FIXATIONS)
    y: list[float] = Field(alias="Y")
    durations: list[Annotated[float, Field(ge=0)]] = Field(alias="T")


def read_human_trials(path: Path) -> list[HumanTrial]:
    trials: dict[tuple[str, str, bool], HumanTrial] = {}
    for number, record in enumerate(_read_records(path), start=1):
        try:
            key = record.name, normalise_target(record.task), record.condition == "present"
            scanpath = _scanpath(record)
        except InputError as error:
            raise InputError(f"{path}: scanpath {number}: {error}") from None
        box = Box(*record.bbox) if record.bbox and record.condition == "present" else None
        trials.setdefault(key, HumanTrial(*key, box, [])).scanpaths.append(scanpath)
    durations = [
        ms for trial in trials.values() for scanpath in trial.scanpaths for ms in scanpath.durations_ms
    ]
    if not 20 <= (median := np.median(durations)) <= 5000:
        raise InputError(
            f"{path}: its median T is {median:g}, which no fixation lasts; give T in milliseconds"
        )
    return list(trials.values())


def trials_with_images(files: Iterable[Path], folder: Path) -> list[tuple[HumanTrial, Path]]:
    """The trials whose image is in `folder`, or in its subfolder for the target, each with that image."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; give the folder that holds the images")
    located = []
    for file in files:
        trials = read_human_trials(file)
        found = [(trial, image) for trial in trials if (image := _find_image(trial, folder))]
        if not found:
            raise InputError(f"{file}: none of its images is in {folder}; check the folder and the names")
        _check_frame(file, found)
        log.info("%s: %d of %d trials have an image and are used.", file, len(found), len(trials))
        located += found
    return located


def _find_image(trial: HumanTrial, folder: Path) -> Path | None:
    paths = (folder / part / trial.image for part in ("", trial.target, trial.target.replace(" ", "_")))
    return next(filter(os.path.isfile, paths), None)


def _check_frame(file: Path, trials: list[tuple[HumanTrial, Path]]) -> None:
    """Nothing in a file says which frame it uses, so compare its fixations with its images."""
    fractions = np.concatenate(
        [
            np.concatenate([path.points for path in trial.scanpaths]) / picture_size(image)
            for trial, image in trials
        ]
    )
    outside = ((fractions < 0) | (fractions > 1)).any(axis=1).mean()
    in_corner = (fractions < CORNER).all(axis=1).mean()
    if outside > 0.1:
        cause = f"{outside:.0%} of its fixations lie outside their images"
    elif in_corner > 0.3:
        cause = f"{in_corner:.0%} of its fixations lie in the top-left corner of their images"
    else:
        return
    raise InputError(f"{file}: {cause}, so its frame is not theirs; give X and Y in the images' own pixels")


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
            f"{path}: {place}{first['msg']}; give a JSON list of {{name, task, condition, X, Y, T}}"
        ) from None


def _scanpath(record: _Record) -> Scanpath:
    count = len(record.x)
    # The published files cut some coordinates but not their durations; the first ones match.
    if len(record.y) != count or len(record.durations) < count:
        raise InputError(
            f"has {count} X, {len(record.y)} Y and {len(record.durations)} T; give all three per fixation"
        )
    return Scanpath.from_array(np.array([record.x, record.y, record.durations[:count]]).T)
