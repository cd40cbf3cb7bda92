"""The 17 features of a visit (Table 1), under the names that the authors' program gives them."""

import math

import numpy as np

from foveate.scanpath import Box, Floats

FEATURES = (
    *("fixn_n", "fixn_dur_sum", "fixn_dur_avg", "fixn_dur_sd"),
    *("scan_distance_h", "scan_distance_v", "scan_distance_euclid", "scan_hv_ratio", "avg_sacc_length"),
    *("scan_speed_h", "scan_speed_v", "scan_speed"),
    *("box_area", "box_area_per_time", "fixns_per_box_area", "hull_area_per_time", "fixns_per_hull_area"),
)
# The visit's length comes first. It is no feature, but the baseline of dwell time alone.
NAMES = ("total_time", *FEATURES)


def visit_features(fixations: Floats, seconds: float, box: Box) -> list[float]:
    """From rows of x, y and seconds, in the order of `NAMES`. What a visit does not allow is NaN."""
    count, durations, points = len(fixations), fixations[:, 2], fixations[:, :2] / (box.width, box.height)
    saccades = abs(points[1:] - points[:-1])
    across, down = saccades.sum(axis=0).tolist()
    length, area, hull = float(np.hypot(*saccades.T).sum()), across * down, _hull_area(points)
    total = float(durations.sum())
    deviation = math.sqrt(max(float(durations @ durations) / count - (total / count) ** 2, 0))
    return [
        *(seconds, count, total, total / count, deviation),
        *(across, down, length, across / down if down else across, _ratio(length, count - 1)),
        *(across / seconds, down / seconds, length / seconds),
        *(area, area / seconds, _ratio(count, area), hull / seconds, _ratio(count, hull)),
    ]


def _hull_area(points: Floats) -> float:
    # Imported here, this slow module loads while the first files are parsed.
    import scipy.spatial

    try:
        return float(scipy.spatial.ConvexHull(points).volume)
    except scipy.spatial.QhullError:  # under three points, or all on one line
        return math.nan


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan
