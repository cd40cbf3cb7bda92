"""Examples as tensors, and their likelihood under a policy."""

from collections.abc import Sequence

import numpy as np
import torch

from foveate.search.grounded.candidates import FEATURES, SIZE, STATED_TARGET, UNKNOWN_PLACE, WHOLE
from foveate.search.grounded.examples import Example
from foveate.search.grounded.history import Observation
from foveate.search.grounded.policy import DURATION_UNIT_MS, Policy
from foveate.search.team import EVERYTHING

ROWS_AT_ONCE = 1024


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

    def loss(
        self, policy: Policy, rows: torch.Tensor, noise: float = 0.0, portion: slice = EVERYTHING
    ) -> torch.Tensor:
        """The summed negative log-likelihood of saccade, stop and duration. `noise` blurs the scores."""
        features = self.features[self.owner[rows]]
        if noise:
            blurred = torch.full((FEATURES,), noise)
            blurred[SIZE] = blurred[[WHOLE, STATED_TARGET, UNKNOWN_PLACE]] = 0
            features = features + blurred * torch.randn_like(features)
        # Only now, so that a row's noise is the same whichever process takes it.
        features, rows = features[portion], rows[portion]
        if not len(rows):
            return torch.zeros((), requires_grad=True)
        owner, saccades, stops = self.owner[rows], self.saccades[rows], self.stops[rows]
        seen = Observation(
            features,
            self.sizes[owner],
            self.offsets[rows],
            self.relations[rows],
            self.state[rows],
        )
        mixture, stop_logit = policy.decide(seen)
        mean, deviation = policy.duration(seen.state, saccades, stops)
        root = (self.durations_ms[rows] / DURATION_UNIT_MS) ** (1 / 3)
        loss: torch.Tensor = (
            -(policy.log_density(mixture, saccades) * (1 - stops)).sum()
            + torch.nn.functional.binary_cross_entropy_with_logits(stop_logit, stops, reduction="sum")
            + torch.nn.functional.gaussian_nll_loss(mean, root, deviation**2, reduction="sum")
        )
        return loss

    def mean_loss(self, policy: Policy, portion: slice = EVERYTHING) -> float:
        parts = torch.split(torch.arange(len(self)), ROWS_AT_ONCE)[portion]
        return sum(self.loss(policy, rows).item() for rows in parts) / len(self)
