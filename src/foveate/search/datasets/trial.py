"""What every file of people's searches is read into."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foveate.errors import InputError
from foveate.frames import Mapping, Size
from foveate.scanpath import Box, Scanpath

MAX_FIXATIONS = 500
MAX_COORDINATE = 1_000_000
MAX_DURATION_MS = 60_000

# Image, target and condition.
Key = tuple[str, str, str]


@dataclass(frozen=True)
class HumanTrial:
    """One picture and one target, with everybody who searched for it and whether each answered rightly.

    `target` is empty for free viewing. `frame` is set only if its file states one.
    """

    image: str
    target: str
    present: bool
    target_box: Box | None
    scanpaths: list[Scanpath] = field(default_factory=list)
    correct: list[bool] = field(default_factory=list)
    frame: Size | None = None

    @property
    def condition(self) -> str:
        return "present" if self.present else "absent" if self.target else "freeview"

    @property
    def key(self) -> Key:
        return self.image, self.target, self.condition

    def mapped(self, mapping: Mapping) -> "HumanTrial":
        box = self.target_box and mapping.box(self.target_box)
        return replace(self, target_box=box, scanpaths=list(map(mapping.scanpath, self.scanpaths)))


class Located(NamedTuple):
    """A trial in the pixels of its image, which has this `checksum` and `size`. `frame` was its file's."""

    trial: HumanTrial
    path: Path
    checksum: str
    size: Size
    frame: Size


def merged(trials: Iterable[HumanTrial], source: Path | str) -> list[HumanTrial]:
    """One trial for each image, target and condition."""
    joined: dict[Key, HumanTrial] = {}
    for trial in trials:
        key = trial.key
        whole = joined.setdefault(key, replace(trial, scanpaths=[], correct=[]))
        if whole.frame != trial.frame:
            if whole.frame is None or trial.frame is None:
                raise InputError(
                    f"{source}: places {trial.image!r} on the screen for only some people; do so for all"
                )
            trial = trial.mapped(Mapping.fitting(trial.frame, whole.frame))
        if whole.target_box is None and trial.target_box:
            whole = joined[key] = replace(whole, target_box=trial.target_box)
        elif whole.target_box != trial.target_box and _apart(whole.target_box, trial.target_box):
            raise InputError(
                f"{source}: gives {trial.target!r} in {trial.image!r} the boxes {whole.target_box} and "
                f"{trial.target_box}, so it may mix frames; give one box for each image and target"
            )
        whole.scanpaths.extend(trial.scanpaths)
        whole.correct.extend(trial.correct)
    return list(joined.values())


def _apart(a: Box | None, b: Box | None) -> bool:
    """By more than rounding."""
    return a is not None and b is not None and not np.allclose(a, b, atol=4)
