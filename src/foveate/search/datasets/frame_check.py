"""Which frame a file's coordinates are in. Nothing in a file says so, and copies of COCO-Search18 differ."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.frames import Mapping, Size
from foveate.scanpath import Box, Floats
from foveate.search.datasets.trial import HumanTrial

PUBLISHED, RESCALED = Size(1680, 1050), Size(512, 320)
# A ninth of the picture. It holds all of a 512x320 frame on 1680x1050 images, and under a tenth of real gaze.
CORNER = 1 / 3

log = logging.getLogger(__name__)


def settle_frames(
    file: Path, trials: Sequence[HumanTrial], sizes: Sequence[Size], stated: Size | None
) -> list[tuple[HumanTrial, Size]]:
    """Each trial, with its box in the frame of its fixations, and that frame. `sizes` are the images'."""
    paths = [scanpath.points for trial in trials for scanpath in trial.scanpaths]
    owners = np.repeat(np.arange(len(trials)), [len(trial.scanpaths) for trial in trials])
    starts, reaches = np.array([path[0] for path in paths]), np.array([path.max(axis=0) for path in paths])
    _refuse_mixed(file, starts, reaches)
    frame = stated or _recognise(file, starts, reaches, np.array(sizes)[owners])
    frames = [frame or size for size in sizes]
    extents = np.array(frames)[owners].repeat(list(map(len, paths)), axis=0)
    if cause := _misfit(np.concatenate(paths) / extents):
        raise InputError(
            f"{file}: {cause} of {frames[0] if len(set(frames)) == 1 else 'their images'}, so its frame "
            "is not that; say which it is with --frame WxH"
        )
    if frame is None and len(set(sizes)) == 1:
        _refuse_other_centre(file, starts, reaches, sizes[0])
    return list(zip(_settle_boxes(file, trials, frames), frames, strict=True))


def _refuse_mixed(file: Path, starts: Floats, reaches: Floats) -> None:
    """COCO-Search18's searches start near the centre, which tells its two frames apart one by one."""
    small, large = ((abs(starts / frame - 0.5) < 0.25).all(axis=1) for frame in (RESCALED, PUBLISHED))
    small &= (reaches <= np.multiply(RESCALED, 1.1)).all(axis=1)
    if small.any() and large.any() and (small | large).mean() > 0.8:
        off_centre = abs(np.median(starts[large], axis=0) / PUBLISHED - 0.5).max()
        if off_centre < 0.03 + 0.1 / np.sqrt(large.sum()):
            raise InputError(
                f"{file}: mixes frames, with {large.sum()} scanpaths in {PUBLISHED} and {small.sum()} in "
                f"{RESCALED}; rescale them to one, or put each kind in a file of its own"
            )


def _recognise(file: Path, starts: Floats, reaches: Floats, sizes: Floats) -> Size | None:
    """One of COCO-Search18's frames, if searches start at its centre and not at their images'."""

    def off_centre(frames: Floats | Size) -> float:
        return float(np.median(np.hypot(*(starts - np.divide(frames, 2)).T)))

    for known in PUBLISHED, RESCALED:
        fits = (reaches <= known).all(axis=1).mean() > 0.9
        if fits and off_centre(known) < min(0.1 * known.width, off_centre(sizes) / 2):
            if not np.allclose(sizes[:, 0] / sizes[:, 1], known.width / known.height, rtol=0.01):
                raise InputError(
                    f"{file}: its searches start at the centre of {known}, not of their images, so its frame "
                    f"is not theirs; if the images were shown padded to that size, give --frame {known}"
                )
            log.info("%s: its fixations are in COCO-Search18's %s frame, and are read so.", file, known)
            return known
    return None


def _refuse_other_centre(file: Path, starts: Floats, reaches: Floats, size: Size) -> None:
    """People who start at one place, in the middle of all that they look at, saw a central cross."""
    cross = np.median(starts, axis=0)
    together = len(starts) >= 10 and np.median(np.hypot(*(starts - cross).T)) < 0.06 * size.width
    central = 1.2 * cross[1] < cross[0] < 2 * cross[1] and (reaches <= 2.1 * cross).all(axis=1).mean() > 0.9
    if together and central and abs(cross[0] / size.width - 0.5) > 0.045 + 0.1 / np.sqrt(len(starts)):
        raise InputError(
            f"{file}: its searches start around {cross[0]:.0f},{cross[1]:.0f}, far from the centre of "
            f"{size}, so its frame may be another; say which with --frame WxH, also if it is {size}"
        )


def _misfit(fractions: Floats) -> str | None:
    if (outside := ((fractions < 0) | (fractions > 1)).any(axis=1).mean()) > 0.1:
        return f"{outside:.0%} of its fixations lie outside the edges"
    if (in_corner := (fractions < CORNER).all(axis=1).mean()) > 0.3:
        return f"{in_corner:.0%} of its fixations lie in the top-left corner"
    return None


def _settle_boxes(file: Path, trials: Sequence[HumanTrial], frames: Sequence[Size]) -> Sequence[HumanTrial]:
    """People nearly always reach the target, so the frame in which they reach the boxes is the boxes'."""
    boxed = [(t, t.target_box, frame) for t, frame in zip(trials, frames, strict=True) if t.target_box]
    if not boxed:
        return trials
    reached = np.array([_reached(trial, box) for trial, box, _ in boxed])
    for known in {PUBLISHED, RESCALED} - set(frames):
        mappings = {frame: Mapping.fitting(known, frame) for frame in set(frames)}
        there = np.array([_reached(trial, mappings[frame].box(box)) for trial, box, frame in boxed])
        better, worse = ((a > 0.5) & (b < 0.25) for a, b in ((there, reached), (reached, there)))
        if better.mean() > 0.5 and worse.mean() < 0.03:
            log.info("%s: its boxes are in %s, unlike its fixations, and are rescaled.", file, known)
            return [
                replace(trial, target_box=trial.target_box and mappings[frame].box(trial.target_box))
                for trial, frame in zip(trials, frames, strict=True)
            ]
        if better.sum() > 1 + 0.03 * len(boxed):
            raise InputError(
                f"{file}: mixes frames: in {better.sum()} of {len(boxed)} trials people reach the box only "
                f"if it is read in {known}; give every box in the frame of the fixations"
            )
    for trial, box, frame in boxed:
        centre = np.array([[box.x + box.width / 2, box.y + box.height / 2]])
        if min(box.width, box.height) < 0 or not Box(0, 0, *frame).contains(centre)[0]:
            raise InputError(
                f"{file}: the box {box} of {trial.image!r} lies outside the {frame} frame; give every box as "
                "x, y, width, height in the frame of the fixations"
            )
    return trials


def _reached(trial: HumanTrial, box: Box) -> float:
    return sum(path.first_inside(box) is not None for path in trial.scanpaths) / len(trial.scanpaths)
