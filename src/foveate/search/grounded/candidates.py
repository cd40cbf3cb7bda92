"""The places that gaze may go to next, described by the detector's scores alone.

The target's words reach the policy only through these scores, so nothing learnt can be per category.
Stored models depend on every feature here: a change needs a new format version.
"""

from dataclasses import dataclass

import numpy as np

from foveate.scanpath import Floats, Indices, Mask
from foveate.search.grounded.scene import Scene, size_features

PER_KIND = 20
NEIGHBOURHOOD_DEGREES = 3.0
# A word whose query is more like the target's than this is another name for it.
SYNONYM, SYNONYM_SOFTNESS, RELATED_SOFTNESS = 0.6, 0.04, 0.1
FEATURES = 21
PRESENCE_FEATURES = 7
# The last two mark the stand-ins of trials without an image.
SIZE, WHOLE, STATED_TARGET, UNKNOWN_PLACE = slice(8, 10), 14, 19, 20


@dataclass(frozen=True)
class Candidates:
    """The boxes most like the target, others that may draw the eye, and last the whole photograph."""

    centres: Floats
    sizes: Floats
    features: Floats
    target_share: Floats
    top_logit: float
    presence_features: Floats
    free_viewing: bool = False
    stand_in: bool = False


def find_candidates(scene: Scene, target: Floats | None) -> Candidates:
    """`target` has a query for each prompt. With none, salience takes the place of its scores."""
    queries = scene.any_object.repeat(2, axis=0) if target is None else target
    prompt_logits, objectness, same = scene.detections.logits(queries), scene.objectness, scene.same
    logits = scene.salience if target is None else prompt_logits.mean(axis=1)
    related, rivals = _other_things(scene, queries[-1])
    chosen = _peaks(logits, same, np.zeros(len(logits), bool))
    others = _peaks(objectness + related + scene.salience, same, same[chosen].any(axis=0))
    chosen = np.concatenate([chosen, others])

    # The detector splits an object's score among near-copies of its box; pooling them is steadier.
    copies = scene.iou[chosen] ** 2 * same[chosen]
    pooled = _log_pool(copies, logits)
    share = np.exp(pooled - pooled.max())
    share /= share.sum()
    distances = np.hypot(*(scene.centres[chosen, None] - scene.centres).transpose(2, 0, 1))
    nearby = np.exp(-0.5 * (distances / NEIGHBOURHOOD_DEGREES) ** 2)
    everywhere = np.ones_like(logits)
    cosines = scene.detections.cosines(queries)[chosen]
    # Offsets and factors bring each feature to about zero mean and unit spread.
    columns = [
        *(prompt_logits[chosen].T + 5) / 2,
        (pooled - pooled.max()) / 2 + 1,
        share * 3,
        (_log_pool(copies, objectness) + 4) / 1.5,
        (logits - objectness)[chosen] / 2,
        *cosines.T * 5,
        *size_features(scene.sizes[chosen]).T,
        (_log_pool(nearby, logits) - _log_pool(everywhere, logits)) / 2 + 1,
        _log_pool(nearby, objectness) - _log_pool(everywhere, objectness) + 3,
        np.full_like(pooled, pooled.max() + 2),
        (scene.overlap[chosen] / scene.areas[chosen, None] * np.exp(logits - logits.max())).max(axis=1),
        np.zeros_like(pooled),  # WHOLE
        (_log_pool(copies, scene.salience) + 5) / 1.5,
        _log_pool(nearby, scene.salience) + 3,
        (_log_pool(copies, related) + 5) / 1.5,
        (logits - rivals)[chosen] / 2 + 1,
    ]
    features = np.zeros((len(chosen) + 1, FEATURES), np.float32)
    features[:-1, :STATED_TARGET] = np.stack(columns, axis=1).clip(-6, 6)
    features[-1, WHOLE] = 1

    best = pooled.argmax()
    # Scores only: the training targets are never large or central, but a user's may be.
    presence = [
        *prompt_logits.max(axis=0),
        pooled[best],
        pooled[best] - _log_pool(everywhere, logits),
        cosines[best, -1] * 10,
        objectness[chosen[best]],
        rivals[chosen[best]],
    ]
    return Candidates(
        centres=np.vstack([scene.centres[chosen], np.zeros(2, np.float32)]),
        sizes=np.vstack([scene.sizes[chosen], scene.size]),
        features=features,
        target_share=np.append(share, np.float32(0)),
        top_logit=float(pooled[best]),
        presence_features=np.array(presence),
        free_viewing=target is None,
    )


def _other_things(scene: Scene, query: Floats) -> tuple[Floats, Floats]:
    """For each box, the logit of its being a thing that goes with the target, and any other thing at all."""
    likeness = np.einsum("wd,d->w", scene.vocabulary, query)
    other = 1 / (1 + np.exp((likeness - SYNONYM) / SYNONYM_SOFTNESS))
    related = other * np.exp(likeness / RELATED_SOFTNESS)
    odds = np.einsum("bw,kw->kb", scene.word_odds, np.stack([related / related.sum(), other]))
    return np.log(odds[0] + 1e-12), np.log(odds[1] + 1e-12)


def _peaks(scores: Floats, same: Mask, taken: Mask) -> Indices:
    """The best boxes, those that repeat a better or a taken one last."""
    repeated = taken | (same & (scores > scores[:, None])).any(axis=1)
    return np.lexsort((-scores, repeated))[:PER_KIND]


def _log_pool(weights: Floats, logits: Floats) -> Floats:
    pooled: Floats = np.log((weights * np.exp(logits)).sum(axis=-1) + 1e-12)
    return pooled
