"""How far a figure would move on other pictures."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from foveate.scanpath import Floats


def bootstrap_interval(
    values: ArrayLike,
    groups: Sequence[Hashable],
    statistic: Callable[[Floats], float] = np.mean,
    resamples: int = 2000,
) -> tuple[float, float]:
    """The 95% percentile interval of a statistic of rows, drawing whole groups of rows (such as images)."""
    rows = np.asarray(values, dtype=float)
    members: dict[Hashable, list[int]] = {}
    for index, group in enumerate(groups):
        members.setdefault(group, []).append(index)
    blocks = [rows[indices] for indices in members.values()]
    draws = np.random.default_rng(0).integers(len(blocks), size=(resamples, len(blocks)))
    statistics = [statistic(np.concatenate([blocks[index] for index in draw])) for draw in draws]
    low, high = np.percentile(statistics, [2.5, 97.5]).tolist()
    return low, high
