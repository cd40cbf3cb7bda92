"""Recordings' features -> the matrix that the model takes, with each reader's habits."""

from collections.abc import Hashable, Sequence

import numpy as np

from foveate.reading.features import FEATURES
from foveate.scanpath import Floats

COUNT = len(FEATURES)
OWN, HABITS, OTHERS, ALONE = slice(COUNT), slice(COUNT, 2 * COUNT), 2 * COUNT, 2 * COUNT + 1
COLUMNS = (*FEATURES, *(f"usual_{name}" for name in FEATURES), "other_recordings", "only_paragraph")


def design_matrix(recordings: Sequence[Floats], readers: Sequence[Hashable] | None = None) -> Floats:
    """A row of `COLUMNS` for each paragraph of each recording.

    A habit is a feature's mean over the reader's other recordings of the same kind, one paragraph or several.
    It needs no ratings. Without `readers`, each recording stands alone.
    """
    keys = [(len(rows) == 1, n if readers is None else readers[n]) for n, rows in enumerate(recordings)]
    totals: dict[Hashable, Floats] = {}
    means = [np.append(rows.mean(axis=0), 1) for rows in recordings]
    for key, mean in zip(keys, means, strict=True):
        totals[key] = totals.get(key, 0) + mean
    blocks = []
    for rows, key, mean in zip(recordings, keys, means, strict=True):
        *sums, others = totals[key] - mean
        context = [*np.divide(sums, max(others, 1)), others, len(rows) == 1]
        blocks.append(np.hstack([rows, np.tile(context, (len(rows), 1))]))
    return np.concatenate(blocks)
