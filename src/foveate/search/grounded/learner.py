"""Fitting the policy and the presence classifier by maximum likelihood."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from foveate.progress import Track
from foveate.scanpath import Floats
from foveate.search.datasets import Located
from foveate.search.grounded.candidates import PRESENCE_FEATURES
from foveate.search.grounded.detector import CachingDetector
from foveate.search.grounded.examples import Example, make_examples
from foveate.search.grounded.history import Observation
from foveate.search.grounded.model import GroundedModel
from foveate.search.grounded.policy import DURATION_UNIT_MS, LAYERS, Policy
from foveate.search.options import TrainingOptions

VALIDATION_ROWS = 1024
LEARNING_RATE = 0.01
# Weight decay is this over the number of fixations, so the prior fades as the data grows.
PRIOR_FIXATIONS = 5000
OUTPUT_LAYERS = ("landing", "duration")


class Decisions:
    """Every fixation of some examples, as tensors."""

    def __init__(self, examples: Sequence[Example]) -> None:
        def rows(name: str) -> torch.Tensor:
            return torch.from_numpy(np.concatenate([getattr(example, name) for example in examples]))

        self.offsets, self.relations, self.state = rows("offsets"), rows("relations"), rows("state")
        self.saccades, self.stops, self.durations_ms = rows("saccades"), rows("stops"), rows("durations_ms")
        self.features = torch.from_numpy(np.stack([example.candidates.features for example in examples]))
        self.sizes = torch.from_numpy(np.stack([example.candidates.sizes for example in examples]))
        self.owner = torch.repeat_interleave(torch.tensor([len(example.stops) for example in examples]))

    def __len__(self) -> int:
        return len(self.stops)

    def loss(self, policy: Policy, rows: torch.Tensor) -> torch.Tensor:
        """The mean negative log-likelihood of saccade, stop and duration."""
        owner, saccades, stops = self.owner[rows], self.saccades[rows], self.stops[rows]
        seen = Observation(
            self.features[owner],
            self.sizes[owner],
            self.offsets[rows],
            self.relations[rows],
            self.state[rows],
        )
        mixture, stop_logit = policy.decide(seen)
        mean, deviation = policy.duration(seen.state, saccades, stops)
        root = (self.durations_ms[rows] / DURATION_UNIT_MS) ** (1 / 3)
        loss: torch.Tensor = (
            -(policy.log_density(mixture, saccades) * (1 - stops)).mean()
            + torch.nn.functional.binary_cross_entropy_with_logits(stop_logit, stops)
            + torch.nn.functional.gaussian_nll_loss(mean, root, deviation**2)
        )
        return loss


class GroundedLearner:
    @classmethod
    def prepare(
        cls, trials: Sequence[Located], validation: Sequence[Located], options: TrainingOptions, track: Track
    ) -> "GroundedLearner":
        detector = CachingDetector()
        examples, held_out = (make_examples(part, detector, track) for part in (trials, validation))
        return cls(examples, held_out, options)

    def __init__(
        self, examples: Sequence[Example], validation: Sequence[Example], options: TrainingOptions
    ) -> None:
        self._examples, self._decisions = examples, Decisions(examples)
        self._validation = Decisions(validation) if validation else None
        self._rng = np.random.default_rng(options.seed)
        self._batches = math.ceil(len(self._decisions) / options.batch_size)
        self._steps = options.epochs * self._batches

        self.weights: dict[str, torch.Tensor] = {}
        for name, (inputs, outputs) in LAYERS.items():
            bound = (0.1 if name in OUTPUT_LAYERS else 1) / math.sqrt(inputs)
            drawn = self._rng.uniform(-bound, bound, (inputs, outputs))
            self.weights[f"{name}.weight"] = torch.tensor(drawn, dtype=torch.float32, requires_grad=True)
            self.weights[f"{name}.bias"] = torch.zeros(outputs, requires_grad=True)
        self._policy = Policy(self.weights, torch)
        decay = min(PRIOR_FIXATIONS / len(self._decisions), 2)
        self.optimiser: torch.optim.Optimizer = torch.optim.AdamW(
            self.weights.values(), LEARNING_RATE, weight_decay=decay, fused=True
        )

    def shuffled_batches(self) -> Sequence[torch.Tensor]:
        return torch.from_numpy(self._rng.permutation(len(self._decisions))).tensor_split(self._batches)

    def backward(self, batch: torch.Tensor) -> float:
        loss = self._decisions.loss(self._policy, batch)
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.weights.values(), 1)
        return loss.item()

    def validation_loss(self) -> float | None:
        if (decisions := self._validation) is None:
            return None
        parts = torch.split(torch.arange(len(decisions)), VALIDATION_ROWS)
        return sum(decisions.loss(self._policy, rows).item() * len(rows) for rows in parts) / len(decisions)

    def rate_factor(self, step: int) -> float:
        return min((step + 1) / (0.1 * self._steps), 1) * (1 + math.cos(math.pi * step / self._steps)) / 2

    def model(self, weights: dict[str, Floats], record: dict[str, Any]) -> GroundedModel:
        conditions = sorted({example.trial.condition for example in self._examples})
        return GroundedModel(weights | _fit_presence(self._examples), conditions, record)


def _fit_presence(examples: Sequence[Example]) -> dict[str, Floats]:
    present = [example.trial.present for example in examples]
    weight, bias = np.zeros(PRESENCE_FEATURES), np.zeros(1)
    if len(set(present)) == 2:
        features = np.array([example.candidates.presence_features for example in examples])
        # Balanced, so that the probability does not depend on how many trials of each kind were at hand.
        classifier = LogisticRegression(class_weight="balanced", max_iter=1000).fit(features, present)
        weight, bias = classifier.coef_[0], classifier.intercept_
    return {"presence.weight": weight.astype(np.float32), "presence.bias": bias.astype(np.float32)}
