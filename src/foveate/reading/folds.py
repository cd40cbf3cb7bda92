"""Folds that hold out readers, documents or both."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveate.scanpath import Indices


def deal(
    groups: NDArray[Any], folds: int, rng: np.random.Generator, strata: NDArray[Any] | None = None
) -> Indices:
    """A fold for each row, the same for all of a group; each stratum's groups are spread evenly."""
    names, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    order = rng.permutation(len(names))
    if strata is not None:
        order = order[strata[first][order].argsort(kind="stable")]
    dealt: Indices = order.argsort()[inverse] % folds
    return dealt


def crossed_splits(*assignments: Indices) -> Iterator[tuple[Indices, Indices]]:
    """Training and test rows for each combination of folds. The two share no fold of any kind."""
    for held_out in product(*map(np.unique, assignments)):
        matches = np.array(assignments) == np.array(held_out)[:, None]
        training, test = np.flatnonzero(~matches.any(axis=0)), np.flatnonzero(matches.all(axis=0))
        if len(training) and len(test):
            yield training, test
