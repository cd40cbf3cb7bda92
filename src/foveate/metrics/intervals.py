"""How far a figure would move on other pictures."""

from collections.abc import Callable, Hashable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foveate.scanpath import Floats

RESAMPLES = 2000
DRAWS_AT_ONCE = 2_000_000


def bootstrap_interval(
    values: ArrayLike,
    groups: Sequence[Hashable],
    statistic: Callable[[Floats], float] = np.mean,
) -> tuple[float, float]:
    """The 95% percentile interval of a statistic of rows, drawing whole groups of rows (such as images)."""
    blocks = _blocks(np.asarray(values, dtype=float), groups)
    statistics = [
        statistic(np.concatenate([blocks[index] for index in draw]))
        for draws in _draws(len(blocks))
        for draw in draws
    ]
    low, high = np.percentile(statistics, [2.5, 97.5]).tolist()
    return low, high


def mean_intervals(values: Floats, groups: Sequence[Hashable]) -> Floats:
    """That interval for the mean of every column at once, leaving out NaN: a row of lows and one of highs.

    A column with values from under two groups has no interval, and gets NaN.
    """
    known = ~np.isnan(values)
    sums, counts = (
        np.array([block.sum(axis=0) for block in _blocks(part, groups)], float)
        for part in (np.where(known, values, 0), known)
    )
    means = []
    for draws in _draws(len(sums)):
        offsets = np.arange(len(draws))[:, None] * len(sums)
        times = (
            np.bincount((draws + offsets).ravel(), minlength=draws.size).reshape(draws.shape).astype(float)
        )
        with np.errstate(invalid="ignore"):
            means.append(times @ sums / (times @ counts))
    ranked = np.sort(np.concatenate(means), axis=0)
    ranks = np.multiply.outer([0.025, 0.975], (~np.isnan(ranked)).sum(axis=0) - 1).round().astype(np.intp)
    return np.where((counts > 0).sum(axis=0) > 1, np.take_along_axis(ranked, ranks, axis=0), np.nan)


def _blocks(rows: NDArray[np.generic], groups: Sequence[Hashable]) -> list[Floats]:
    members: dict[Hashable, list[int]] = {}
    for index, group in enumerate(groups):
        members.setdefault(group, []).append(index)
    return [rows[indices].astype(float) for indices in members.values()]


def _draws(groups: int) -> Iterator[NDArray[np.int64]]:
    rng, at_once = np.random.default_rng(0), max(DRAWS_AT_ONCE // groups, 1)
    for first in range(0, RESAMPLES, at_once):
        yield rng.integers(groups, size=(min(at_once, RESAMPLES - first), groups))
