"""Sizes in pixels, and how one frame lies in another."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foveate.errors import InputError, excerpt
from foveate.scanpath import Box, Floats, Scanpath

MAX_SIDE = 100_000


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"

    @classmethod
    def checked(cls, name: str, value: str | Sequence[int]) -> "Size":
        """From a pair, or from text as people type it.

        >>> Size.checked("frame", " 1680 X 1050")
        Size(width=1680, height=1050)
        """
        text = "x".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
        match = re.fullmatch(r"\s*(\d{1,6})\s*[xX\u00d7*,]\s*(\d{1,6})\s*", text)
        if not match or not all(0 < int(side) <= MAX_SIDE for side in match.groups()):
            raise InputError(f"{name} {excerpt(value)}: cannot be read; give WxH in pixels, as in 1680x1050")
        return cls(*map(int, match.groups()))


def pixel_numbers(name: str, values: object, form: str) -> tuple[float, ...]:
    try:
        numbers = np.array(values.split(",") if isinstance(values, str) else values, dtype=float)
        if numbers.shape == (len(form.split(",")),) and np.isfinite(numbers).all():
            return tuple(numbers.tolist())
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} {excerpt(values)}: cannot be read; give {form} as numbers of pixels")


class Mapping(NamedTuple):
    """From one frame's pixels to another's."""

    scale: float
    offset: Floats

    @classmethod
    def fitting(cls, inner: Sequence[int], outer: Sequence[int]) -> "Mapping":
        """`inner` is shown whole, centred and as large as fits, which is how COCO-Search18 pads its images.

        >>> Mapping.fitting((640, 480), (1680, 1050)).points(np.array([[0, 0], [640, 480]])).tolist()
        [[140.0, 0.0], [1540.0, 1050.0]]
        """
        scale = float(np.divide(outer, inner).min())
        return cls(scale, (np.array(outer) - scale * np.array(inner)) / 2)

    def inverse(self) -> "Mapping":
        return Mapping(1 / self.scale, -self.offset / self.scale)

    def points(self, points: Floats) -> Floats:
        return points * self.scale + self.offset

    def rows(self, rows: Floats) -> Floats:
        """Rows of x, y, duration."""
        return np.column_stack([self.points(rows[:, :2]), rows[:, 2]])

    def scanpath(self, scanpath: Scanpath) -> Scanpath:
        if self.scale == 1 and not self.offset.any():
            return scanpath
        return Scanpath.from_array(self.rows(scanpath.to_array()))

    def box(self, box: Box) -> Box:
        x, y = self.points(np.array(box[:2])).tolist()
        return Box(x, y, box.width * self.scale, box.height * self.scale)
