"""Recordings' features -> the matrix that the model takes, with each reader's habits."""

from collections.abc import Hashable, Sequence

import numpy as np

from foveate.reading.features import FEATURES
from foveate.scanpath import Floats, Indices

COUNT = len(FEATURES)
OWN, HABITS, OTHERS, ALONE = slice(COUNT), slice(COUNT, 2 * COUNT), 2 * COUNT, 2 * COUNT + 1
COLUMNS = (*FEATURES, *(f"usual_{name}" for name in FEATURES), "other_recordings", "lone_article")


def design_matrix(recordings: Sequence[Floats], readers: Sequence[Hashable] | None = None) -> Floats:
    """A row of `COLUMNS` for each paragraph of each recording.

    A habit is a feature's mean over the reader's other recordings, for lone articles and others apart.
    It needs no ratings. Without `readers`, each recording stands alone.
    """
    matrix = np.zeros((sum(map(len, recordings)), len(COLUMNS)))
    matrix[:, [*range(COUNT), ALONE]] = np.concatenate(recordings)
    groups: dict[Hashable, list[Indices]] = {}
    for number, rows in enumerate(
        np.split(np.arange(len(matrix)), np.cumsum(list(map(len, recordings)))[:-1])
    ):
        for alone in np.unique(matrix[rows, ALONE]):
            key = alone, number if readers is None else readers[number]
            groups.setdefault(key, []).append(rows[matrix[rows, ALONE] == alone])
    for parts in groups.values():
        means, others = np.array([matrix[rows, OWN].mean(axis=0) for rows in parts]), len(parts) - 1
        for rows, rest in zip(parts, means.sum(axis=0) - means, strict=True):
            matrix[rows, HABITS], matrix[rows, OTHERS] = rest / max(others, 1), others
    return matrix
