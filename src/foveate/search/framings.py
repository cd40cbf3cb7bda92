"""One search, pooled over slightly different framings of its picture.

A network's answer can jump with a change that nobody sees. Pooling takes most of that out of a comparison.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from foveate.scanpath import Floats
from foveate.search.pictures import Picture
from foveate.search.prediction import Search

# The most that a framing cuts from each side, as a share of the picture.
MARGIN = 0.015

# From a framing's coordinates to the picture's: a factor and an offset for each of x, y and duration.
Back = tuple[Floats, Floats]


def other_framings(picture: Picture, count: int) -> Iterator[tuple[Picture, Back]]:
    """The same ones for every picture."""
    for near, far in np.random.default_rng(0).uniform(0, MARGIN, (count, 2, 2)):
        size = picture.pixels.size
        (left, top), (right, bottom) = near * size, (1 - far) * size
        pixels = picture.pixels.resize(size, Image.Resampling.BILINEAR, (left, top, right, bottom))
        back = np.append(1 - far - near, 1), np.append(near * (picture.width, picture.height), 0)
        yield replace(picture, pixels=pixels), back


class PooledSearch(Search):
    """The typical scanpath is that of the picture as it is."""

    def __init__(self, own: Search, others: Sequence[tuple[Search, Back]]) -> None:
        self._own, self._all = own, [(own, (np.ones(3), np.zeros(3))), *others]
        if own.p_present is not None:
            self.p_present = float(np.mean([search.p_present or 0 for search, _ in self._all]))

    def typical(self) -> Floats:
        return self._own.typical()

    def sample(self, count: int, seed: int) -> list[Floats]:
        return [
            rows * factor + offset
            for index, (search, (factor, offset)) in enumerate(self._all)
            for rows in search.sample(len(range(index, count, len(self._all))), seed)
        ]
