"""Files of any kind -> trials, each with its frame."""

import logging
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foveate.errors import InputError
from foveate.frames import Mapping, Size
from foveate.scanpath import Fixation, Scanpath
from foveate.search.datasets.coco_search import read_coco_search
from foveate.search.datasets.fixation_table import read_fixation_table
from foveate.search.datasets.frame_check import settle_frames
from foveate.search.datasets.trial import HumanTrial, Key, Located, merged

# Of the frame's width.
AT_CENTRE = 0.05
TABLES = (".csv", ".tsv", ".txt", ".parquet")

log = logging.getLogger(__name__)


class Framed(NamedTuple):
    trial: HumanTrial
    frame: Size


def read_human_trials(path: Path) -> list[HumanTrial]:
    """In the file's own frame."""
    read = read_fixation_table if path.suffix.lower() in TABLES else read_coco_search
    trials = merged(read(path), path)
    durations = [fixation.duration_ms for trial in trials for path in trial.scanpaths for fixation in path]
    if not 20 <= (median := np.median(durations)) <= 5000:
        raise InputError(
            f"{path}: its median duration is {median:g}, which no fixation lasts; give milliseconds"
        )
    return trials


def read_framed_trials(
    files: Iterable[Path],
    frame: Size | None,
    image_size: Callable[[HumanTrial, Path], Size | None],
    lacking: str,
) -> tuple[list[Framed], int]:
    """The trials that `image_size` knows, joined across files, and how many it does not know.

    `frame` is the files', if the user gave it. `lacking` ends the message for a file with no such trial.
    """
    frames: dict[Key, Size] = {}
    parts: dict[Key, list[HumanTrial]] = {}
    unknown = set()
    for file in files:
        trials = read_human_trials(file)
        sizes = {trial.key: size for trial in trials if (size := image_size(trial, file))}
        if not sizes:
            raise InputError(f"{file}: none of its {lacking}")
        unknown |= {trial.key for trial in trials} - sizes.keys()
        known = [trial for trial in trials if trial.key in sizes]
        settled = [(replace(trial, frame=None), trial.frame) for trial in known if trial.frame]
        if unstated := [trial for trial in known if not trial.frame]:
            settled += settle_frames(file, unstated, [sizes[trial.key] for trial in unstated], frame)
        for trial, own in settled:
            part = _with_starts(trial, own).mapped(Mapping.fitting(own, frames.setdefault(trial.key, own)))
            if any(_repeats(part, earlier) for earlier in parts.setdefault(trial.key, [])):
                raise InputError(
                    f"{file}: repeats an earlier file's searches of {trial.image!r}; give each once"
                )
            parts[trial.key].append(part)
    return [Framed(trial, frames[trial.key]) for trial in merged(chain(*parts.values()), "human")], len(
        unknown - frames.keys()
    )


def imageless_trials(files: Iterable[Path], located: Iterable[Located], stated: Size | None) -> list[Framed]:
    """The searches that are not among `located`. Their images are taken to be like their file's others."""
    sizes, found = {each.trial.key: each.size for each in located}, list[Framed]()
    for file in files:
        trials = [trial for trial in read_human_trials(file) if trial.target]
        found += [Framed(trial, trial.frame) for trial in trials if trial.frame]
        unstated = [trial for trial in trials if not trial.frame]
        if any(trial.key not in sizes for trial in unstated):
            own = {stated} if stated else {sizes[trial.key] for trial in trials if trial.key in sizes}
            if len(own) != 1:
                raise InputError(
                    f"{file}: its images differ in size, so trials without one have no frame; give --frame "
                    "WxH, or leave out --imageless"
                )
            found += map(Framed._make, settle_frames(file, unstated, [*own] * len(unstated), stated))
    lacking = [framed for framed in found if framed.trial.key not in sizes]
    usable = [framed for framed in lacking if framed.trial.target_box or not framed.trial.present]
    if len(usable) < len(lacking):
        log.info(
            "Left out %d trials with neither an image nor their target's box.", len(lacking) - len(usable)
        )
    return usable


def _with_starts(trial: HumanTrial, frame: Size) -> HumanTrial:
    """Files of free viewing often leave out the central fixation that all scanpaths here begin with."""

    def started(path: Scanpath) -> Scanpath:
        centre = Fixation(frame.width / 2, frame.height / 2, float(np.median(path.durations_ms)))
        there = math.dist(path[0][:2], centre[:2]) < AT_CENTRE * frame.width
        return path if there else Scanpath((centre, *path))

    return trial if trial.target else replace(trial, scanpaths=list(map(started, trial.scanpaths)))


def _repeats(a: HumanTrial, b: HumanTrial) -> bool:
    """Two people never agree to the millisecond in three durations and to the pixel in their places."""
    first, second = ({tuple(p.durations_ms): p.points for p in t.scanpaths if len(p) > 2} for t in (a, b))
    return any(np.allclose(first[key], second[key], atol=1) for key in first.keys() & second.keys())
