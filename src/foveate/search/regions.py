"""How likely, and how soon, a part of the picture is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foveate.scanpath import Box, Scanpath

STEPS = 6


@dataclass(frozen=True)
class RegionReport:
    """`p_within[k - 1]` is the chance of a look within k fixations after the start.

    `time_ms` is the mean time before the first look, among the searches that get there.
    """

    box: Box
    p_fixated: float
    p_within: tuple[float, ...]
    time_ms: float | None

    @classmethod
    def measure(cls, box: Box, searches: Sequence[Scanpath]) -> "RegionReport":
        arrivals = [(search, step) for search in searches if (step := search.first_inside(box))]
        within = (sum(step <= most for _, step in arrivals) / len(searches) for most in range(1, STEPS + 1))
        times = [search.durations_ms[:step].sum() for search, step in arrivals]
        time_ms = float(round(np.mean(times))) if times and np.isfinite(times).all() else None
        return cls(box, len(arrivals) / len(searches), tuple(within), time_ms)

    def to_dict(self) -> dict[str, Any]:
        return self.box._asdict() | {
            "p_fixated": self.p_fixated,
            "p_within": list(self.p_within),
            "time_ms": self.time_ms,
        }
