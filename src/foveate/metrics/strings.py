"""Scanpaths compared as strings of the clusters, or of the labelled things, that they visit."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq, Levenshtein
from rapidfuzz.process import cdist

from foveate.errors import InputError
from foveate.scanpath import Floats, Indices, Scanpath

MS_PER_SYMBOL = 50


def squared_distances(a: Floats, b: Floats) -> Floats:
    squares: Floats = np.subtract.outer(a[:, 0], b[:, 0]) ** 2 + np.subtract.outer(a[:, 1], b[:, 1]) ** 2
    return squares


def nearest_centres(points: Floats, centres: Floats) -> Indices:
    labels: Indices = squared_distances(points, centres).argmin(axis=1)
    return labels


def spell(labels: NDArray[np.integer], repeats: NDArray[np.integer]) -> list[str]:
    """A string for each row, with each label as often as `repeats` says. Equal labels are equal letters."""
    letters = np.unique(labels, return_inverse=True)[1].ravel().repeat(repeats.ravel())
    text = letters.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    ends = repeats.sum(axis=1).cumsum().tolist()
    return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def compare_strings(first: Sequence[str], second: Sequence[str]) -> Floats:
    """SS and FED, each as a matrix of `first` by `second`."""
    scorers = LCSseq.normalized_similarity, Levenshtein.distance
    return np.array([cdist(first, second, scorer=scorer, dtype=np.float64) for scorer in scorers])


def sequence_score(a: Scanpath, b: Scanpath, centres: Floats, *, with_duration: bool = False) -> float:
    """SS: the longest common subsequence over the longer length, from 0 to 1."""
    return _compare(a, b, centres, with_duration)[0]


def fixation_edit_distance(
    a: Scanpath, b: Scanpath, centres: Floats, *, with_duration: bool = False
) -> float:
    """FED: the Levenshtein distance."""
    return int(_compare(a, b, centres, with_duration)[1])


def _compare(a: Scanpath, b: Scanpath, centres: Floats, with_duration: bool) -> list[float]:
    rows = np.vstack([a.to_array(), b.to_array()])
    if with_duration and np.isnan(rows[:, 2]).any():
        raise InputError("scanpath: has no durations; compare it without them")
    repeats = (rows[:, 2] // MS_PER_SYMBOL if with_duration else np.ones(len(rows))).astype(int)
    [text] = spell(nearest_centres(rows, centres)[None], repeats[None])
    middle = repeats[: len(a)].sum()
    scores: list[float] = compare_strings([text[:middle]], [text[middle:]]).ravel().tolist()
    return scores
