"""A user's own table, with one row per fixation."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from foveate.errors import InputError, excerpt
from foveate.scanpath import Box, Floats, Scanpath
from foveate.search.datasets.trial import MAX_DURATION_MS, MAX_FIXATIONS, MAX_PIXELS, HumanTrial
from foveate.search.request import one_of
from foveate.search.targets import normalise_target
from foveate.tables import BLANK, Row, read_numbers, read_table

FIXATION = ("x", "y", "duration_ms")
BOX = ("box_x", "box_y", "box_width", "box_height")
ORDER = ("fixation", "start_ms")
WHO = ("subject", "participant", "trial")
CORRECT = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "": True}


def read_fixation_table(path: Path) -> Iterator[HumanTrial]:
    """A trial for each scanpath."""
    rows = read_table(path, ["image", "target", *FIXATION], [*WHO, "condition", "correct", *ORDER, *BOX])
    if not any(row.cells[name] for row in rows for name in WHO):
        raise InputError(f"{path}: nothing says whose fixation a row is; add a column subject or trial")
    numbers = read_numbers(path, rows, [*FIXATION, *BOX, *ORDER])
    fixations, boxes, orders = np.split(numbers, [len(FIXATION), len(FIXATION) + len(BOX)], axis=1)
    _check_fixations(path, rows, fixations)

    scanpaths: dict[tuple[str, ...], list[int]] = {}
    for index, row in enumerate(rows):
        try:
            scanpaths.setdefault(_identity(row), []).append(index)
        except InputError as error:
            raise InputError(f"{path}: line {row.line}: {error}") from None
    for (image, target, condition, *_), members in scanpaths.items():
        first = rows[members[0]]
        try:
            if len(members) > MAX_FIXATIONS:
                raise InputError(f"its scanpath has over {MAX_FIXATIONS} fixations; add a column trial")
            scanpath = Scanpath.from_array(fixations[_in_order(members, orders[members])])
            box = _box(boxes[members]) if condition == "present" else None
            correct = CORRECT[one_of("correct", _cell(first, "correct") or "1", list(CORRECT)[:-1])]
        except InputError as error:
            raise InputError(f"{path}: line {first.line}: {error}") from None
        yield HumanTrial(image, target, condition == "present", box, [scanpath], [correct])


def _cell(row: Row, name: str) -> str:
    return "" if row.cells[name].upper() in BLANK else row.cells[name]


def _identity(row: Row) -> tuple[str, ...]:
    if not row.cells["image"]:
        raise InputError("image: is blank; name the image in every row")
    condition = one_of("condition", _cell(row, "condition") or "present", ("present", "absent"))
    who = (row.cells[name].casefold() for name in WHO)
    return row.cells["image"].replace("\\", "/"), normalise_target(row.cells["target"]), condition, *who


def _check_fixations(path: Path, rows: list[Row], fixations: Floats) -> None:
    least, most = np.array([[-MAX_PIXELS, -MAX_PIXELS, 0], [MAX_PIXELS, MAX_PIXELS, MAX_DURATION_MS]])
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


def _box(rows: Floats) -> Box | None:
    given = rows[~np.isnan(rows).all(axis=1)]
    if not len(given):
        return None
    if not (given == given[0]).all():
        raise InputError(f"its scanpath has an incomplete or changing box; give the same {', '.join(BOX)}")
    return Box(*given[0].tolist())
