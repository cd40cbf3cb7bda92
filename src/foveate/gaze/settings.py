"""The options of cleaning and detection, checked once for every interface."""

import math
from dataclasses import dataclass

from foveate.errors import InputError, one_of, within
from foveate.gaze.cleaning import STEP_MS
from foveate.gaze.detectors import Thresholds

MAX_GAP_MS = 75
METHODS = ("auto", "idt", "ivt")
# `benchmarks/fixation_accuracy.py` chooses these.
ADAPTIVE = Thresholds(
    min_steps=20,
    speed=30,
    speed_per_noise=2,
    half_window=3,
    spread=1,
    spread_per_noise=2,
    merge=0.5,
    merge_per_noise=1.5,
    merge_steps=37,
    settle_steps=4,
)
DISPERSION = Thresholds(min_steps=50, spread=1.0, spread_per_noise=4.0)
# Olsen's (2012) defaults: 30 degrees a second over 20 ms, and fixations within 75 ms and 0.5 degrees merge.
VELOCITY = Thresholds(min_steps=30, speed=30.0, half_window=5, merge=0.5, merge_steps=37, settle_steps=0)
DEFAULTS = {"auto": ADAPTIVE, "idt": DISPERSION, "ivt": VELOCITY}


@dataclass(frozen=True)
class Settings:
    method: str
    thresholds: Thresholds
    max_gap_ms: float

    @classmethod
    def checked(
        cls,
        method: str | None = None,
        dispersion: float | None = None,
        velocity: float | None = None,
        min_duration_ms: float | None = None,
        max_gap_ms: float = MAX_GAP_MS,
    ) -> "Settings":
        implied = "idt" if dispersion is not None else "ivt" if velocity is not None else "auto"
        name = one_of("method", str(method or implied).replace("-", ""), METHODS)
        if (dispersion is not None and name != "idt") or (velocity is not None and name != "ivt"):
            raise InputError(
                f"method {name}: takes no such threshold; dispersion is idt's, and velocity ivt's"
            )
        limits = DEFAULTS[name]
        if dispersion is not None:
            limits = limits._replace(spread=within("dispersion", dispersion, 0.01, 20), spread_per_noise=0)
        if velocity is not None:
            limits = limits._replace(speed=within("velocity", velocity, 1, 1000))
        if min_duration_ms is not None:
            steps = math.ceil(within("min duration", min_duration_ms, 10, 2000) / STEP_MS)
            limits = limits._replace(min_steps=steps)
        # All floats, or Numba would compile again for each mixture of types.
        return cls(name, Thresholds(*map(float, limits)), within("max gap", max_gap_ms, 0, 1000))

    @property
    def min_duration_ms(self) -> float:
        return self.thresholds.min_steps * STEP_MS
