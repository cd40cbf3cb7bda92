"""The options of a prediction, checked once for every interface."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from foveate.errors import InputError, excerpt, one_of
from foveate.frames import pixel_numbers
from foveate.scanpath import Box
from foveate.search.pictures import Picture
from foveate.search.targets import normalise_target

Condition = Literal["auto", "present", "absent", "freeview"]
Device = Literal["auto", "cpu", "cuda"]

MAX_SAMPLES = 10_000
MAX_SEED = 2**64 - 1
MAX_REGIONS = 1000


@dataclass(frozen=True)
class Request:
    samples: int
    seed: int
    condition: Condition
    start: tuple[float, ...] | None
    regions: tuple[Box, ...]

    @classmethod
    def checked(
        cls,
        samples: int = 10,
        seed: int = 0,
        condition: str = "auto",
        start: Sequence[float] | str | None = None,
        regions: Iterable[Sequence[float] | str] | None = None,
    ) -> "Request":
        listed = [] if regions is None else list(regions)
        if listed and isinstance(listed[0], int | float):
            raise InputError(f"regions {excerpt(regions)}: is one box; give a list of boxes")
        boxes = tuple(Box(*pixel_numbers("region", region, "X,Y,W,H")) for region in listed)
        if len(boxes) > MAX_REGIONS:
            raise InputError(f"regions: {len(boxes)} is over the limit of {MAX_REGIONS}; give fewer")
        for box in boxes:
            if min(box.width, box.height) <= 0:
                raise InputError(f"region {box}: is empty; give X,Y,W,H with a positive W and H")
        return cls(
            whole_number("samples", samples, 0, MAX_SAMPLES),
            whole_number("seed", seed, 0, MAX_SEED),
            one_of("condition", condition, get_args(Condition)),
            None if start is None else pixel_numbers("start", start, "X,Y"),
            boxes,
        )

    def task(self, target: str | None) -> tuple[str, Condition]:
        """The target's normal spelling, and the condition. No target is free viewing."""
        if target is None and self.condition in ("auto", "freeview"):
            return "", "freeview"
        if target is None:
            raise InputError(f"condition '{self.condition}': no target given; name what is searched for")
        if self.condition == "freeview":
            raise InputError(f"target {excerpt(target)}: free viewing has none; leave one of them out")
        return normalise_target(target), self.condition

    def check_fits(self, picture: Picture) -> None:
        width, height = picture.width, picture.height
        outside = f"is outside the {width}x{height} picture; count pixels from its top-left corner"
        if self.start and not Box(0, 0, width, height).contains(np.array([self.start]))[0]:
            raise InputError(f"{picture.label}: start {self.start[0]:g},{self.start[1]:g} {outside}")
        for box in self.regions:
            if not (-box.width < box.x < width and -box.height < box.y < height):
                raise InputError(f"{picture.label}: region {box} {outside}")


def whole_number(name: str, value: int, least: int, most: int) -> int:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(
            f"{name} {excerpt(value)}: is out of range; give a whole number from {least} to {most}"
        )
    return operator.index(value)
