"""Any model's predictions, as the JSON lines that `foveate predict` writes."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Annotated, NotRequired

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from foveate.errors import InputError, excerpt
from foveate.files import read_text
from foveate.frames import MAX_SIDE, Mapping, Size
from foveate.metrics.strings import squared_distances
from foveate.scanpath import Fixation, Scanpath
from foveate.search.datasets import HumanTrial
from foveate.search.datasets.coco_search import Duration, Pixel
from foveate.search.datasets.trial import MAX_FIXATIONS
from foveate.search.targets import normalise_target

MAX_MEGABYTES = 1000
# Of the frame's width: about six degrees.
ASTRAY = 0.12
ROWS = ("typical", "samples")
FORM = 'give one JSON object a line, with "image", "target", "width", "height" and "typical" or "samples"'

log = logging.getLogger(__name__)


@with_config(ConfigDict(allow_inf_nan=False))
class _Fixation(TypedDict):
    x: Pixel
    y: Pixel
    duration_ms: NotRequired[Duration | None]


_Path = Annotated[list[_Fixation], Field(min_length=1, max_length=MAX_FIXATIONS)]
_Side = Annotated[int, Field(gt=0, le=MAX_SIDE)]


class _Record(TypedDict):
    image: str
    target: str | None
    width: NotRequired[_Side]
    height: NotRequired[_Side]
    typical: NotRequired[_Path | None]
    samples: NotRequired[list[_Path] | None]
    condition: NotRequired[str | None]
    error: NotRequired[str | None]


@dataclass(frozen=True)
class Line:
    """Without a `size`, its coordinates are in the people's frame."""

    image: tuple[str, ...]
    condition: str
    size: Size | None
    rows: dict[str, list[Scanpath]]


class PredictionsFile:
    def __init__(self, path: Path) -> None:
        self.path, self.failed = path, 0
        self._lines: dict[tuple[str, str], list[Line]] = {}
        self._used: dict[int, str] = {}
        records = TypeAdapter(_Record)
        for number, text in enumerate(read_text(path, MAX_MEGABYTES).split("\n"), start=1):
            try:
                if text.strip():
                    self._add(records.validate_json(text))
            except ValidationError as error:
                first = error.errors()[0]
                place = "".join(f"{excerpt(part)}: " for part in first["loc"] if isinstance(part, str))
                raise InputError(f"{path}: line {number}: {place}{first['msg']}; {FORM}") from None
            except InputError as error:
                raise InputError(f"{path}: line {number}: {error}") from None
        if not self._lines:
            raise InputError(f"{path}: holds no prediction; {FORM}")

    @property
    def unused(self) -> int:
        return sum(map(len, self._lines.values())) - len(self._used)

    def lines_for(self, trial: HumanTrial) -> list[Line]:
        """Those with its target, and an image whose path ends as the trial's does, or the other way round."""
        parts = _parts(trial.image)
        lines = [
            line
            for line in self._lines.get((parts[-1], trial.target), [])
            if all(a == b for a, b in zip(line.image[::-1], parts[::-1], strict=False))
            and line.condition != ("absent" if trial.present else "present")
        ]
        exact = [line for line in lines if line.image == parts]
        lines = exact or lines
        images = sorted({"/".join(line.image) for line in lines})
        others = {self._used.setdefault(id(line), trial.image) for line in lines} - {trial.image}
        if len(images) > 1 or others:
            raise InputError(
                f"{self.path}: cannot tell which of {excerpt([*images, *others], 200)} goes with "
                f"{trial.image!r}; name each image by the same path in both files"
            )
        return lines

    def rows_for(self, trial: HumanTrial, frame: Size) -> dict[str, list[Scanpath]]:
        """In `frame`. Several lines for one trial, such as those of several seeds, are pooled."""
        rows: dict[str, list[Scanpath]] = {name: [] for name in ROWS}
        for line in self.lines_for(trial):
            mapping = Mapping.fitting(line.size or frame, frame)
            for name, scanpaths in line.rows.items():
                rows[name] += map(mapping.scanpath, scanpaths)
        return rows

    def check(self, trials: list[tuple[HumanTrial, Size, dict[str, list[Scanpath]]]]) -> None:
        """Searches begin where people's do. That shows up a wrong frame, swapped axes or no start."""
        astray = []
        for trial, frame, rows in trials:
            known = np.array([np.divide(frame, 2), *(path[0][:2] for path in trial.scanpaths)])
            starts = np.array([path[0][:2] for paths in rows.values() for path in paths])
            if np.median(np.sqrt(squared_distances(starts, known).min(axis=1))) > ASTRAY * frame.width:
                astray.append(trial.image)
        if len(astray) > 0.1 * len(trials):
            raise InputError(
                f"{self.path}: in {len(astray)} of {len(trials)} trials, such as {astray[0]!r}, its "
                "scanpaths begin far from the centre and from people's; begin each with the start fixation, "
                "in pixels of its line's width and height"
            )
        durations = np.concatenate(
            [paths[0].durations_ms for *_, rows in trials for paths in rows.values() if paths]
        )
        if (durations[durations < 5] % 1 > 0).sum() > len(durations) / 2:
            raise InputError(
                f"{self.path}: its durations are under 5, which no fixation lasts; give milliseconds"
            )
        shapes = (
            (line.size, frame) for trial, frame, _ in trials for line in self.lines_for(trial) if line.size
        )
        if any(
            abs(size.width * frame.height / (size.height * frame.width) - 1) > 0.01 for size, frame in shapes
        ):
            log.info(
                "%s: its images differ in shape from the frame, and are taken as padded to it.", self.path
            )

    def _add(self, record: _Record) -> None:
        if record.get("error"):
            self.failed += 1
            return
        typical = record.get("typical")
        paths = {"typical": [typical] if typical else [], "samples": record.get("samples") or []}
        if not any(paths.values()) or ("width" in record) != ("height" in record):
            raise InputError(f"lacks its scanpaths, or half of its size; {FORM}")
        size = Size(record["width"], record["height"]) if "width" in record else None
        line = Line(
            _parts(record["image"]),
            (record.get("condition") or "").strip().lower(),
            size,
            {name: list(map(_scanpath, paths[name])) for name in ROWS},
        )
        target = normalise_target(record["target"]) if record["target"] else ""
        self._lines.setdefault((line.image[-1], target), []).append(line)


def _parts(image: str) -> tuple[str, ...]:
    return tuple(part for part in PurePosixPath(image.replace("\\", "/")).parts if part != "..") or ("",)


def _scanpath(path: list[_Fixation]) -> Scanpath:
    return Scanpath(
        tuple(
            Fixation(f["x"], f["y"], math.nan if (ms := f.get("duration_ms")) is None else ms) for f in path
        )
    )
