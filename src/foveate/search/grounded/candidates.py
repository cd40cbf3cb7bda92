"""The places that gaze may go to next, described by the detector's scores alone.

The target's words reach the policy only through these scores, so nothing learnt can be per category.
Stored models depend on every feature here: a change needs a new format version.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foveate.scanpath import Floats
from foveate.search.grounded.detector import Detections

PER_KIND = 20
SAME_OBJECT_IOU = 0.5
NEIGHBOURHOOD_DEGREES = 3.0
FEATURES = 15
PRESENCE_FEATURES = 6


@dataclass(frozen=True)
class Candidates:
    """The boxes most like the target, those most like any object, and last the whole photograph."""

    centres: Floats
    sizes: Floats
    features: Floats
    target_share: Floats
    top_logit: float
    presence_features: Floats


class Scene:
    """All that can be worked out about a photograph before the target is known."""

    def __init__(self, detections: Detections, any_object: Floats, size_degrees: Floats) -> None:
        self._detections = detections
        self._size = size_degrees
        self._centres = (detections.boxes[:, :2] - 0.5) * size_degrees
        self._sizes = np.maximum(detections.boxes[:, 2:] * size_degrees, 0.01)
        self._objectness = detections.logits(any_object)[:, 0]
        widths, heights = (
            (np.minimum.outer(far, far) - np.maximum.outer(near, near)).clip(min=0)
            for near, far in zip(
                (self._centres - self._sizes / 2).T, (self._centres + self._sizes / 2).T, strict=True
            )
        )
        self._overlap = widths * heights

    def candidates(self, queries: Floats) -> Candidates:
        prompt_logits = self._detections.logits(queries)
        logits = prompt_logits.mean(axis=1)
        areas = self._sizes.prod(axis=1)
        iou = self._overlap / (areas[:, None] + areas - self._overlap)
        same = iou > SAME_OBJECT_IOU
        chosen = _peaks(logits, same, np.zeros(len(logits), bool))
        chosen = np.concatenate([chosen, _peaks(self._objectness, same, same[chosen].any(axis=0))])

        # The detector splits an object's score among near-copies of its box; pooling them is steadier.
        copies = iou[chosen] ** 2 * same[chosen]
        pooled = _log_pool(copies, logits)
        share = np.exp(pooled - pooled.max())
        share /= share.sum()
        distances = np.hypot(*(self._centres[chosen, None] - self._centres).transpose(2, 0, 1))
        nearby = np.exp(-0.5 * (distances / NEIGHBOURHOOD_DEGREES) ** 2)
        everywhere = np.ones_like(logits)
        cosines = self._detections.cosines(queries)[chosen]
        # Offsets and factors bring each feature to about zero mean and unit spread.
        columns = [
            *(prompt_logits[chosen].T + 5) / 2,
            (pooled - pooled.max()) / 2 + 1,
            share * 3,
            (_log_pool(copies, self._objectness) + 4) / 1.5,
            (logits - self._objectness)[chosen] / 2,
            *cosines.T * 5,
            *np.log(self._sizes[chosen]).T - 1.5,
            (_log_pool(nearby, logits) - _log_pool(everywhere, logits)) / 2 + 1,
            _log_pool(nearby, self._objectness) - _log_pool(everywhere, self._objectness) + 3,
            np.full_like(pooled, pooled.max() + 2),
            (self._overlap[chosen] / areas[chosen, None] * np.exp(logits - logits.max())).max(axis=1),
        ]
        features = np.zeros((len(chosen) + 1, FEATURES), np.float32)
        features[:-1, :-1] = np.stack(columns, axis=1).clip(-6, 6)
        features[-1, -1] = 1

        best = pooled.argmax()
        # Scores only: the training targets are never large or central, but a user's may be.
        presence = [
            *prompt_logits.max(axis=0),
            pooled[best],
            pooled[best] - _log_pool(everywhere, logits),
            cosines[best, -1] * 10,
            self._objectness[chosen[best]],
        ]
        return Candidates(
            centres=np.vstack([self._centres[chosen], np.zeros(2, np.float32)]),
            sizes=np.vstack([self._sizes[chosen], self._size]),
            features=features,
            target_share=np.append(share, np.float32(0)),
            top_logit=float(pooled[best]),
            presence_features=np.array(presence),
        )


def _peaks(scores: Floats, same: NDArray[np.bool_], taken: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The best boxes, those that repeat a better or a taken one last."""
    repeated = taken | (same & (scores > scores[:, None])).any(axis=1)
    return np.lexsort((-scores, repeated))[:PER_KIND]


def _log_pool(weights: Floats, logits: Floats) -> Floats:
    pooled: Floats = np.log((weights * np.exp(logits)).sum(axis=-1) + 1e-12)
    return pooled
