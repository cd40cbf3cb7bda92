"""Scores of trials -> means with intervals."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from foveate.metrics.intervals import mean_intervals
from foveate.metrics.scoring import HUMAN, Scores
from foveate.scanpath import Floats

DIGITS = 6


def summarise(trials: Sequence[Mapping[str, Scores]], images: Sequence[Hashable]) -> dict[str, Any]:
    """Each row's means over trials, and under keys of their own the same shape again for: `intervals`, the
    `counts` of trials behind each mean, and the paired differences `minus_human` with their intervals.

    A score that no trial allows is None.
    """
    names: dict[str, dict[str, None]] = {}
    for trial in trials:
        for row, scores in trial.items():
            names.setdefault(row, {}).update(dict.fromkeys(scores))
    columns = [(row, name) for row in names for name in names[row]]
    paired = [(row, name) for row, name in columns if row != HUMAN and name in names[HUMAN]]

    def table(wanted: Sequence[tuple[str, str]]) -> Floats:
        return np.array([[trial.get(row, {}).get(name, np.nan) for row, name in wanted] for trial in trials])

    values = np.hstack([table(columns), table(paired) - table([(HUMAN, name) for _, name in paired])])
    counts = (~np.isnan(values)).sum(axis=0)
    means = np.where(counts, np.nansum(values, axis=0) / counts.clip(min=1), np.nan)
    numbers = [None if np.isnan(mean) else mean for mean in means.round(DIGITS).tolist()]
    ends = [
        None if np.isnan(pair[0]) else pair
        for pair in mean_intervals(values, images).T.round(DIGITS).tolist()
    ]
    own = len(columns)
    return _nested(columns, numbers) | {
        "intervals": _nested(columns, ends),
        "counts": _nested(columns, counts.tolist()),
        "minus_human": _nested(paired, numbers[own:]) | {"intervals": _nested(paired, ends[own:])},
    }


def _nested(columns: Sequence[tuple[str, str]], values: Sequence[Any]) -> dict[str, Any]:
    rows: dict[str, Any] = {}
    for (row, name), value in zip(columns, values, strict=False):
        rows.setdefault(row, {})[name] = value
    return rows
