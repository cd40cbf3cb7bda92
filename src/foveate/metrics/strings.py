"""Scanpaths compared as strings of the clusters that they visit."""

import numpy as np
from rapidfuzz.distance import LCSseq, Levenshtein

from foveate.scanpath import Floats, Scanpath

MS_PER_SYMBOL = 50


def nearest_centres(scanpath: Scanpath, centres: Floats) -> list[int]:
    labels: list[int] = ((scanpath.points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1).tolist()
    return labels


def _symbols(scanpath: Scanpath, centres: Floats, with_duration: bool) -> list[int]:
    labels = nearest_centres(scanpath, centres)
    if with_duration:
        labels = np.repeat(labels, (scanpath.durations_ms // MS_PER_SYMBOL).astype(int)).tolist()
    return labels


def sequence_score(a: Scanpath, b: Scanpath, centres: Floats, *, with_duration: bool = False) -> float:
    """SS: the longest common subsequence over the longer length, from 0 to 1."""
    return LCSseq.normalized_similarity(
        _symbols(a, centres, with_duration), _symbols(b, centres, with_duration)
    )


def fixation_edit_distance(
    a: Scanpath, b: Scanpath, centres: Floats, *, with_duration: bool = False
) -> float:
    """FED: the Levenshtein distance."""
    return Levenshtein.distance(_symbols(a, centres, with_duration), _symbols(b, centres, with_duration))
