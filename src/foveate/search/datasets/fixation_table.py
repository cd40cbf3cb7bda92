"""A user's own table, with one row per fixation."""

import logging
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from foveate.errors import InputError, excerpt, one_of
from foveate.frames import MAX_SIDE, Mapping, Size
from foveate.scanpath import Box, Floats, Scanpath
from foveate.search.datasets.trial import MAX_COORDINATE, MAX_DURATION_MS, MAX_FIXATIONS, HumanTrial
from foveate.search.targets import trial_target
from foveate.tables import BLANK, FALSE, TRUE, Row, read_numbers, read_table

FIXATION = ("x", "y", "duration_ms")
BOX = ("box_x", "box_y", "box_width", "box_height")
ORDER = ("fixation", "start_ms")
WHO = ("subject", "participant", "trial")
STIMULUS = ("stimulus_x", "stimulus_y", "stimulus_width", "stimulus_height")
NUMBERS = (FIXATION, BOX, ORDER, STIMULUS)

log = logging.getLogger(__name__)


def read_fixation_table(path: Path) -> Iterator[HumanTrial]:
    """A trial for each scanpath."""
    rows = _named_rows(path)
    numbers = read_numbers(path, rows, list(chain(*NUMBERS)))
    fixations, boxes, orders, stimuli = np.split(numbers, np.cumsum(list(map(len, NUMBERS)))[:-1], axis=1)
    _check_fixations(path, rows, fixations)
    who = [name for name in WHO if any(row.cells[name] for row in rows)]
    if not who:
        raise InputError(f"{path}: nothing says whose fixation a row is; add a column subject or trial")

    scanpaths: dict[tuple[str, ...], list[int]] = {}
    for index, row in enumerate(rows):
        try:
            scanpaths.setdefault(_identity(row, who), []).append(index)
        except InputError as error:
            raise InputError(f"{path}: line {row.line}: {error}") from None
    for (image, target, condition, *_), members in scanpaths.items():
        try:
            if len(members) > MAX_FIXATIONS:
                raise InputError(f"its scanpath has over {MAX_FIXATIONS} fixations; add a column trial")
            scanpath = Scanpath.from_array(fixations[_in_order(members, orders[members])])
            box = _box(boxes[members], BOX) if condition == "present" else None
            answers = {_cell(rows[index], "correct") for index in members} - {""}
            correct = all(one_of("correct", answer, (*TRUE, *FALSE)) in TRUE for answer in answers)
            trial = HumanTrial(image, target, condition == "present", box, [scanpath], [correct])
            shown = _box(stimuli[members], STIMULUS)
            if shown is not None:
                trial = _on_stimulus(trial, shown)
        except InputError as error:
            raise InputError(f"{path}: line {rows[members[0]].line}: {error}") from None
        yield trial


def _named_rows(path: Path) -> list[Row]:
    """A recording's fixations include those of calibrations and pauses, which nobody names."""
    optional = [*WHO, "condition", "correct", *ORDER, *BOX, *STIMULUS]
    rows = read_table(path, ["image", "target", *FIXATION], optional)
    named = [row for row in rows if _cell(row, "image") or _cell(row, "target")]
    if not named:
        raise InputError(f"{path}: no row has an image and a target; fill in those columns")
    if len(named) < len(rows):
        log.info("%s: left out %d rows with neither image nor target.", path, len(rows) - len(named))
    return named


def _on_stimulus(trial: HumanTrial, shown: Box) -> HumanTrial:
    """From the screen's pixels to those of the image as it was shown."""
    if not (min(shown.width, shown.height) >= 1 and max(map(abs, shown)) <= MAX_SIDE):
        raise InputError(f"the stimulus at {shown} has no usable size; correct it, or leave it empty")
    moved = trial.mapped(Mapping(1, -np.array([shown.x, shown.y])))
    return replace(moved, frame=Size(round(shown.width), round(shown.height)))


def _cell(row: Row, name: str) -> str:
    return "" if row.cells[name].upper() in BLANK else row.cells[name]


def _identity(row: Row, who: list[str]) -> tuple[str, ...]:
    for name in "image", *who:
        if not row.cells[name]:
            raise InputError(f"{name}: is blank; give it in every row")
    condition = one_of("condition", _cell(row, "condition") or "present", ("present", "absent", "freeview"))
    # A column of whole numbers is saved as 1.0 by some programs, and as 1 by others.
    names = (row.cells[name].casefold().removesuffix(".0") for name in who)
    image = posixpath.normpath(row.cells["image"].replace("\\", "/"))
    return image, trial_target(row.cells["target"], condition), condition, *names


def _check_fixations(path: Path, rows: list[Row], fixations: Floats) -> None:
    least, most = np.array(
        [[-MAX_COORDINATE, -MAX_COORDINATE, 0], [MAX_COORDINATE, MAX_COORDINATE, MAX_DURATION_MS]]
    )
    for index, column in np.argwhere(~((least <= fixations) & (fixations <= most)))[:1]:
        row, name = rows[index], FIXATION[column]
        raise InputError(
            f"{path}: line {row.line}: {name} {excerpt(row.cells[name])}: is empty or out of range; "
            f"give a number from {least[column]} to {most[column]}"
        )


def _in_order(members: list[int], orders: Floats) -> list[int]:
    for name, order in zip(ORDER, orders.T, strict=True):
        if np.isnan(order).all():
            continue
        if np.isnan(order).any() or len(set(order.tolist())) < len(order):
            raise InputError(
                f"its scanpath has an empty or repeated {name}; fill it in, or add a column trial if a "
                "person saw the image twice"
            )
        return [members[index] for index in order.argsort()]
    if members[-1] - members[0] >= len(members):
        raise InputError(
            "its scanpath's rows do not stand together; add a column fixation with their order, or a column "
            "trial if a person saw the image twice"
        )
    return members


def _box(rows: Floats, columns: tuple[str, ...]) -> Box | None:
    given = rows[~np.isnan(rows).all(axis=1)]
    if not len(given):
        return None
    if not (given == given[0]).all():
        raise InputError(
            f"its scanpath has an incomplete or changing box; give the same {', '.join(columns)}"
        )
    return Box(*given[0].tolist())
