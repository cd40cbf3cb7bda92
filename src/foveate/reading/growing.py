"""A table that grows at a constant cost per row."""

import numpy as np
from numpy.typing import ArrayLike

from foveate.scanpath import Floats


class Growing:
    """
    >>> table = Growing(2)
    >>> table.extend([1, 2], [3, 4])
    >>> table.extend([5], 6)
    >>> table.columns.tolist()
    [[1.0, 2.0, 5.0], [3.0, 4.0, 6.0]]
    """

    def __init__(self, width: int) -> None:
        self._room: Floats = np.empty((width, 0))
        self._length = 0

    def __len__(self) -> int:
        return self._length

    @property
    def columns(self) -> Floats:
        return self._room[:, : self._length]

    def extend(self, *columns: ArrayLike) -> None:
        """The first column says how many rows there are. Another may be one value for all."""
        stop = self._length + np.size(columns[0])
        if stop > self._room.shape[1]:
            larger = np.empty((len(self._room), max(stop, 2 * self._length)))
            larger[:, : self._length] = self.columns
            self._room = larger
        for room, column in zip(self._room, columns, strict=True):
            room[self._length : stop] = column
        self._length = stop
