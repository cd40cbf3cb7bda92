"""A recording, played as if it were live."""

import time
from collections.abc import Iterator

import numpy as np

from foveate.errors import InputError, excerpt, within
from foveate.gaze.recording import Samples, Trial

CHUNK_MS = 20


def replay(trial: Trial, speed: float = 1.0) -> Iterator[Samples]:
    """Chunks of a trial, each when it is due. At a `speed` of `math.inf` there is no waiting."""
    if not isinstance(trial, Trial):
        raise InputError(f"trial {excerpt(trial)}: is not one; give one of read_recording(path).trials")
    return _chunks(trial, within("speed", speed, 0.01, np.inf))


def _chunks(trial: Trial, speed: float) -> Iterator[Samples]:
    reached, began, start = np.maximum.accumulate(trial.time_ms), time.monotonic(), 0
    while start < trial.samples:
        stop = int(np.searchsorted(reached, reached[start] + CHUNK_MS))
        if (early := began + reached[stop - 1] / 1000 / speed - time.monotonic()) > 0:
            time.sleep(early)
        yield trial.part(slice(start, stop))
        start = stop
