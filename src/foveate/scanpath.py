"""The values that all of Foveate shares. Pixels run from the top-left; times are milliseconds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.errors import InputError

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


class Fixation(NamedTuple):
    """`duration_ms` is NaN from a model that predicts no durations."""

    x: float
    y: float
    duration_ms: float


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def __str__(self) -> str:
        return ",".join(f"{number:g}" for number in self)

    def contains(self, points: Floats) -> NDArray[np.bool_]:
        """Which rows of x, y lie in the box or on its edge."""
        x, y = points[:, 0], points[:, 1]
        return (x >= self.x) & (x <= self.x + self.width) & (y >= self.y) & (y <= self.y + self.height)


@dataclass(frozen=True)
class Scanpath:
    """Fixations in the order in which they were made.

    >>> path = Scanpath.from_array(np.array([[50, 50, 200], [10, 20, 150], [12, 22, 300]]))
    >>> path[1]
    Fixation(x=10.0, y=20.0, duration_ms=150.0)
    >>> path.first_inside(Box(0, 0, 30, 30))
    1
    """

    fixations: tuple[Fixation, ...]

    @classmethod
    def from_array(cls, rows: Floats) -> "Scanpath":
        """From rows of x, y, duration_ms."""
        if rows.ndim != 2 or rows.shape[1] != 3:
            raise InputError(f"scanpath: the array's shape is {rows.shape}; give rows of x, y, duration_ms")
        return cls(tuple(map(Fixation._make, rows.astype(float).tolist())))

    def __len__(self) -> int:
        return len(self.fixations)

    def __iter__(self) -> Iterator[Fixation]:
        return iter(self.fixations)

    def __getitem__(self, index: int) -> Fixation:
        return self.fixations[index]

    def to_array(self) -> Floats:
        """Rows of x, y, duration_ms."""
        return np.fromiter(chain.from_iterable(self.fixations), float).reshape(-1, 3)

    @property
    def points(self) -> Floats:
        """Rows of x, y."""
        return self.to_array()[:, :2]

    @property
    def durations_ms(self) -> Floats:
        return self.to_array()[:, 2]

    def head(self, count: int) -> "Scanpath":
        return Scanpath(self.fixations[:count])

    def first_inside(self, box: Box) -> int | None:
        """The index of the first fixation in the box. The start does not count: nobody chose it."""
        hits = np.flatnonzero(box.contains(self.points[1:]))
        return int(hits[0]) + 1 if len(hits) else None

    def to_dicts(self) -> list[dict[str, float | None]]:
        return [{"x": x, "y": y, "duration_ms": None if math.isnan(ms) else ms} for x, y, ms in self]
