"""The gaze policy: where the next fixation goes, whether there is one, and how long this one lasts.

Written once for two array libraries: NumPy predicts, and PyTorch differentiates the same code to train.
"""

import math
from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from foveate.search.grounded.candidates import FEATURES
from foveate.search.grounded.history import RELATION_FEATURES, STATE_FEATURES, Observation

Array = Any

HIDDEN = 32
# Each candidate has two landing spreads, so that a precise saccade and one that falls short can differ.
LANDINGS = 2
LANDING_OUTPUTS = 6
LAYERS = {
    "candidate": (FEATURES, HIDDEN),
    "relation": (RELATION_FEATURES, HIDDEN),
    "state": (STATE_FEATURES, HIDDEN),
    "mix": (HIDDEN, HIDDEN),
    "landing": (HIDDEN, LANDINGS * LANDING_OUTPUTS),
    "stop_hidden": (STATE_FEATURES + HIDDEN, HIDDEN),
    "stop": (HIDDEN, 1),
    "duration_hidden": (STATE_FEATURES + 2, HIDDEN),
    "duration": (HIDDEN, 2),
}
SHAPES = {f"{name}.weight": shape for name, shape in LAYERS.items()} | {
    f"{name}.bias": shape[1:] for name, shape in LAYERS.items()
}
# Where the two landings begin, and where weight decay draws them: on the candidate, and short of it.
LANDING_PRIOR = ((0.0, 0.0, 0.0, 0.0, 0.0, 0.0), (0.0, -1.3, 0.0, 0.5, 0.5, 0.5))
DURATION_UNIT_MS = 200


class Mixture(NamedTuple):
    """The density of the next saccade: Gaussians with covariance diag(spread^2) + along along^T."""

    log_weights: Array
    means: Array
    spreads: Array
    along: Array


class Focus(NamedTuple):
    """A density holds the model's doubts as well as people's differences, so plain draws from it scatter more
    than people do. Searches are drawn with a lower `temperature` for the choice of candidate, a share of the
    `scatter` round it, and `persistence` taken from the log-odds of stopping.
    """

    temperature: float = 1.0
    scatter: float = 1.0
    persistence: float = 0.0

    def sharpen(self, log_weights: Array) -> Array:
        """The chance of each landing."""
        landings = np.exp(log_weights) + 1e-30
        boost = (landings[:, 0::LANDINGS] + landings[:, 1::LANDINGS]) ** (1 / self.temperature - 1)
        weights = landings * boost.repeat(LANDINGS, axis=1) + 1e-30
        return weights / weights.sum(axis=1, keepdims=True)


class Policy:
    def __init__(self, weights: Mapping[str, Array], library: ModuleType = np) -> None:
        self.weights = weights
        self._xp = library
        self._landing_prior = library.asarray(LANDING_PRIOR, dtype=library.float32).reshape(-1)

    def decide(self, seen: Observation) -> tuple[Mixture, Array]:
        """The density of the next saccade, and the log-odds of stopping here."""
        log_weights, out, stop_logit = self.weigh(seen)
        parts = self.gaussians(out, seen.offsets[:, :, None], seen.sizes[:, :, None])
        return Mixture(log_weights, *(part.reshape(len(out), -1, 2) for part in parts)), stop_logit

    def weigh(self, seen: Observation) -> tuple[Array, Array, Array]:
        """Each landing's log weight and its outputs for `gaussians`, and the log-odds of stopping."""
        xp, weights, count = self._xp, self.weights, len(seen.state)
        # Small terms are summed first, and large ones in place: allocating them takes as long as the sums.
        hidden = seen.relations @ weights["relation.weight"]
        hidden += self._layer("candidate", seen.features) + weights["relation.bias"]
        hidden += self._layer("state", seen.state)[:, None]
        hidden = hidden.clip(min=0)
        hidden = hidden + self._layer("mix", hidden).clip(min=0)
        out = hidden @ weights["landing.weight"]
        out += weights["landing.bias"] + self._landing_prior
        out = out.reshape(count, -1, LANDINGS, LANDING_OUTPUTS)

        logits = 3 * out[..., 0].reshape(count, -1)
        log_weights = logits - self._log_sum_exp(logits)[:, None]
        attention = xp.exp(log_weights[:, 0::LANDINGS]) + xp.exp(log_weights[:, 1::LANDINGS])
        outlook = (attention[:, None] @ hidden)[:, 0]
        stop = self._layer("stop_hidden", xp.concat([seen.state, outlook], axis=1)).clip(min=0)
        return log_weights, out, self._layer("stop", stop)[:, 0]

    def gaussians(self, out: Array, offsets: Array, sizes: Array) -> tuple[Array, Array, Array]:
        """The `means`, `spreads` and `along` of some landings, from their candidates' offsets and sizes."""
        xp = self._xp
        gain, lift = 1 + 0.3 * out[..., 1], 0.1 * out[..., 2] * sizes[..., 1]
        means = xp.stack([offsets[..., 0] * gain, offsets[..., 1] * gain + lift], axis=-1)
        scales = xp.exp(out.clip(max=5))
        return means, (0.15 * sizes + 0.5) * scales[..., 3:5] + 0.2, 0.1 * offsets * scales[..., 5:]

    def duration(self, state: Array, saccade: Array, stops: Array) -> tuple[Array, Array]:
        """Mean and deviation of (duration / DURATION_UNIT_MS)^(1/3), which is close to normal.

        `stops` is 1 for a last fixation, whose `saccade` is zero.
        """
        xp = self._xp
        amplitude = xp.sqrt((saccade**2).sum(axis=1))
        inputs = xp.concat([state, xp.stack([stops, xp.log(amplitude + 1) - 1], axis=1)], axis=1)
        out = self._layer("duration", self._layer("duration_hidden", inputs).clip(min=0))
        return 1 + 0.2 * out[:, 0], 0.15 * xp.exp(out[:, 1])

    def log_density(self, mixture: Mixture, saccade: Array) -> Array:
        """Per square degree."""
        xp = self._xp
        error, along = (saccade[:, None] - mixture.means) / mixture.spreads, mixture.along / mixture.spreads
        stretch = 1 + (along**2).sum(axis=2)
        distance = (error**2).sum(axis=2) - (error * along).sum(axis=2) ** 2 / stretch
        volume = xp.log(mixture.spreads).sum(axis=2) + 0.5 * xp.log(stretch) + math.log(2 * math.pi)
        return self._log_sum_exp(mixture.log_weights - 0.5 * distance - volume)

    def _layer(self, name: str, x: Array) -> Array:
        y = x @ self.weights[f"{name}.weight"]
        y += self.weights[f"{name}.bias"]
        return y

    def _log_sum_exp(self, rows: Array) -> Array:
        top = self._xp.amax(rows, axis=1)
        return top + self._xp.log(self._xp.exp(rows - top[:, None]).sum(axis=1))
