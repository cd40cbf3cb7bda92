"""Held-out predictions -> scores with intervals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveate.reading.examples import Examples
from foveate.reading.model import OPERATING_POINTS
from foveate.reading.rates import decision_rates, roc_auc
from foveate.scanpath import Floats, Indices, Mask

RESAMPLES, CALIBRATION_BINS = 1000, 5
SCORES = ("f1", "roc_auc", "balanced_accuracy", "tpr", "fpr")
# One repeat's held-out outputs by name, for every row; NaN where a row was not tested.
Outputs = dict[str, NDArray[Any]]


def summarise(examples: Examples, rows: Indices, repeats: list[Outputs]) -> dict[str, Any]:
    labels, weights = examples.column("ratings")[rows], _bootstrap_weights(examples, rows)
    measured: dict[str, list[Floats]] = {}
    calibration = []
    for outputs in repeats:
        tested = ~np.isnan(outputs["score"][rows])
        own = {name: values[rows][tested] for name, values in outputs.items()}
        for name, values in _measure(labels[tested], own, weights[:, tested]).items() if tested.any() else ():
            measured.setdefault(name, []).append(values)
        if "probability" in own:
            calibration.append(np.column_stack([own["probability"], labels[tested]]))
    estimates = {name: _estimate(np.array(values)) for name, values in measured.items()}
    means = {name: value for name, (value, _) in estimates.items()}
    return {name: means.pop(name, None) for name in SCORES} | {
        "further": means,
        "intervals": {name: interval for name, (_, interval) in estimates.items()},
        "calibration": _calibration(np.concatenate(calibration)) if calibration else None,
    }


def _measure(labels: Mask, outputs: Outputs, weights: Floats) -> Mapping[str, Floats]:
    scores = {
        "roc_auc": roc_auc(labels, outputs["score"], weights),
        **decision_rates(labels, outputs["balanced"] > 0, weights),
    }
    for name in outputs.keys() & {"single_recording", "dwell_time", "constant_pace"}:
        scores[f"{name}_roc_auc"] = roc_auc(labels, outputs[name], weights)
        if name != "single_recording":
            scores[f"gain_over_{name}"] = scores["roc_auc"] - scores[f"{name}_roc_auc"]
    if "probability" in outputs:
        for point in OPERATING_POINTS[1:]:
            rates = decision_rates(labels, outputs[point] > 0, weights)
            scores |= {f"{point}_{name}": rates[name] for name in ("tpr", "fpr")}
        total = weights.sum(axis=1).clip(min=1)
        share = weights @ labels / total
        scores |= {
            "brier": weights @ (outputs["probability"] - labels) ** 2 / total,
            "base_rate_brier": share * (1 - share),
        }
    return dict(sorted(scores.items()))


def _bootstrap_weights(examples: Examples, rows: Indices) -> Floats:
    """The first row weighs all alike. The others draw both readers and documents anew."""
    rng, weights = np.random.default_rng(0), np.ones((RESAMPLES + 1, len(rows)), np.float32)
    for name in "person", "document":
        groups, inverse = np.unique(examples.column(name)[rows], return_inverse=True)
        weights[1:] *= rng.multinomial(len(groups), np.full(len(groups), 1 / len(groups)), RESAMPLES)[
            :, inverse
        ]
    return weights


def _estimate(values: Floats) -> tuple[float | None, list[float] | None]:
    """From repeats by weightings: the mean over the repeats that allow it, and its 95% interval."""
    counts = (~np.isnan(values)).sum(axis=0)
    if not counts[0]:
        return None, None
    means = np.nansum(values, axis=0)[counts > 0] / counts[counts > 0]
    return round(float(means[0]), 4), np.percentile(means, [2.5, 97.5]).round(4).tolist()


def _calibration(pairs: Floats) -> list[dict[str, float]]:
    """The mean probability and the share rated relevant, in equal parts from the least probable up."""
    parts = np.array_split(pairs[pairs[:, 0].argsort()], CALIBRATION_BINS)
    return [
        dict(zip(("probability", "relevant"), part.mean(axis=0).round(3).tolist(), strict=True))
        for part in parts
        if len(part)
    ]
