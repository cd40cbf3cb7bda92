"""Scores of a classifier, for many weightings of the rows at once, as a bootstrap needs."""

from typing import Any

import numpy as np

from foveate.scanpath import Floats, Mask


def roc_auc(labels: Mask, scores: Floats, weights: Floats | None = None) -> Floats:
    """One for each row of `weights`. NaN where a class has no weight."""
    order = scores.argsort()
    ranked = np.ones(len(labels)) if weights is None else weights[..., order]
    ties = np.flatnonzero(np.diff(scores[order], prepend=-np.inf))
    positive, negative = (
        np.add.reduceat(ranked * own, ties, axis=-1) for own in (labels[order], ~labels[order])
    )
    beaten = (positive * (negative.cumsum(axis=-1) - negative / 2)).sum(axis=-1)
    return _ratio(beaten, positive.sum(axis=-1) * negative.sum(axis=-1))


def decision_rates(labels: Mask, decisions: Mask, weights: Floats) -> dict[str, Floats]:
    hits, alarms, relevant, irrelevant = (
        weights @ own for own in (labels & decisions, ~labels & decisions, labels, ~labels)
    )
    tpr, fpr = _ratio(hits, relevant), _ratio(alarms, irrelevant)
    f1 = _ratio(2 * hits, hits + alarms + relevant)
    return {"f1": f1, "balanced_accuracy": (tpr + 1 - fpr) / 2, "tpr": tpr, "fpr": fpr}


def _ratio(part: Any, whole: Any) -> Floats:
    return np.asarray(part / np.where(whole > 0, whole, np.nan))
