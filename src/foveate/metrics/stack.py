"""Many scanpaths in one array, so that they can be scored together."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from foveate.scanpath import Box, Floats, Indices, Mask, Scanpath


class Stack(NamedTuple):
    """`rows` is scanpaths by steps by x, y and duration. Steps beyond a scanpath's length mean nothing."""

    rows: Floats
    lengths: Indices

    @classmethod
    def of(cls, scanpaths: Sequence[Scanpath], steps: int | None = None) -> "Stack":
        """Cut or padded to `steps`, by default the longest one's."""
        kept = [scanpath.fixations[:steps] for scanpath in scanpaths]
        lengths = np.array(list(map(len, kept)))
        stack = cls(np.zeros((len(kept), steps or lengths.max(), 3)), lengths)
        numbers = chain.from_iterable(chain.from_iterable(kept))
        stack.rows[stack.made] = np.fromiter(numbers, float).reshape(-1, 3)
        return stack

    @property
    def made(self) -> Mask:
        """Which steps are fixations."""
        return np.arange(self.rows.shape[1]) < self.lengths[:, None]

    @property
    def points(self) -> Floats:
        """Rows of x, y for all steps of one scanpath after the other."""
        return self.rows[..., :2].reshape(-1, 2)

    def chosen(self) -> list[Floats]:
        """Each scanpath's points after the start, which nobody chose."""
        return [rows[1:length, :2] for rows, length in zip(self.rows, self.lengths, strict=True)]

    def arrivals(self, box: Box) -> Floats:
        """As `Scanpath.first_inside`, with infinity for never."""
        inside = box.contains(self.points).reshape(self.made.shape) & self.made
        inside[:, 0] = False
        return np.where(inside.any(axis=1), inside.argmax(axis=1), np.inf)

    def until(self, box: Box | None) -> "Stack":
        """Each scanpath ends with its first fixation in the box."""
        if box is None:
            return self
        return Stack(self.rows, np.minimum(self.lengths, self.arrivals(box) + 1).astype(np.intp))
