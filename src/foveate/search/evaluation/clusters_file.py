"""Cluster centres that a user brings, such as those behind a published table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from foveate.errors import InputError, excerpt
from foveate.files import read_text
from foveate.frames import Size
from foveate.metrics.strings import squared_distances
from foveate.scanpath import Floats
from foveate.search.datasets import HumanTrial
from foveate.search.datasets.coco_search import Pixel
from foveate.search.evaluation.options import MAX_TRIAL_FIXATIONS
from foveate.search.targets import trial_target

MAX_MEGABYTES = 200
FORM = 'give {"<condition>/<target>/<image name>": [[x, y], ...]}'
# Of the frame's width. Everybody starts at one place, so in the right frame a centre lies near it.
FAR = 0.15

_Centres = Annotated[list[tuple[Pixel, Pixel]], Field(min_length=1, max_length=MAX_TRIAL_FIXATIONS)]


class ClustersFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            entries = TypeAdapter(dict[str, _Centres]).validate_json(read_text(path, MAX_MEGABYTES))
        except ValidationError as error:
            first = error.errors()[0]
            place = "".join(f"{excerpt(key, 80)}: " for key in first["loc"][:1])
            raise InputError(f"{path}: {place}{first['msg']}; {FORM}") from None
        self._centres = {}
        for key, centres in entries.items():
            try:
                condition, target, image = key.split("/", 2)
                condition = condition.strip().lower()
                self._centres[image, trial_target(target, condition), condition] = np.array(centres)
            except ValueError:
                raise InputError(f"{path}: {excerpt(key, 80)} is no key for a trial; {FORM}") from None

    def get(self, trial: HumanTrial) -> Floats | None:
        by_name = trial.image.rpartition("/")[2], trial.target, trial.condition
        return self._centres.get(trial.key, self._centres.get(by_name))

    def check_frames(self, trials: Sequence[tuple[HumanTrial, Size]]) -> None:
        gaps = []
        for trial, frame in trials:
            if (centres := self.get(trial)) is None:
                continue
            starts = np.array([path[0][:2] for path in trial.scanpaths])
            gaps.append(np.sqrt(squared_distances(starts, centres).min()) / frame.width)
        if (gap := np.median(gaps)) > FAR:
            raise InputError(
                f"{self._path}: its centres lie {gap:.0%} of the frame's width from where people start; "
                "give them in the frame of the human file"
            )
