"""The places that people look at in one trial."""

from collections.abc import Sequence

import numpy as np

from foveate.metrics.strings import nearest_centres
from foveate.scanpath import Floats, Scanpath

BANDWIDTH_FACTORS = (0.2, 0.5, 0.8, 1.0, 1.2, 1.5, 1.8)


def cluster_fixations(scanpaths: Sequence[Scanpath]) -> Floats:
    """Mean-shift centres, at the first bandwidth that best makes saccades move between clusters."""
    from sklearn.cluster import MeanShift, estimate_bandwidth

    points = np.concatenate([scanpath.points for scanpath in scanpaths])
    bandwidth = estimate_bandwidth(points)
    if bandwidth < 1e-6:  # too few distinct points to have neighbours
        return np.unique(points, axis=0)

    def separation(centres: Floats) -> float:
        moved = np.concatenate([np.diff(nearest_centres(scanpath, centres)) != 0 for scanpath in scanpaths])
        return float(moved.sum() - (~moved).sum()) / len(centres)

    choices: list[Floats] = [
        MeanShift(bandwidth=bandwidth * factor).fit(points).cluster_centers_ for factor in BANDWIDTH_FACTORS
    ]
    return max(choices, key=separation)
