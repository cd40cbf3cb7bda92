"""Fitting the policy and the presence classifier by maximum likelihood."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from foveate.progress import Track, untracked
from foveate.scanpath import Floats
from foveate.search.grounded.candidates import PRESENCE_FEATURES
from foveate.search.grounded.examples import Example
from foveate.search.grounded.history import Observation
from foveate.search.grounded.model import GroundedModel
from foveate.search.grounded.policy import DURATION_UNIT_MS, LAYERS, Policy

EPOCHS = 12
BATCH = 128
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


def fit(
    examples: Sequence[Example], epochs: int | None = None, seed: int = 0, track: Track = untracked
) -> GroundedModel:
    epochs = epochs or EPOCHS
    weights = _fit_policy(Decisions(examples), epochs, np.random.default_rng(seed), track)
    trials = [example.trial for example in examples if not example.mirrored]
    record = {
        "images": len({trial.image for trial in trials}),
        "trials": len(trials),
        "scanpaths": sum(len(trial.scanpaths) for trial in trials),
        "epochs": epochs,
        "seed": seed,
    }
    conditions = sorted({"present" if trial.present else "absent" for trial in trials})
    return GroundedModel(weights | _fit_presence(examples), conditions, record)


def _fit_policy(
    decisions: Decisions, epochs: int, rng: np.random.Generator, track: Track
) -> dict[str, Floats]:
    weights = {}
    for name, (inputs, outputs) in LAYERS.items():
        bound = (0.1 if name in OUTPUT_LAYERS else 1) / math.sqrt(inputs)
        weights[f"{name}.weight"] = torch.tensor(rng.uniform(-bound, bound, (inputs, outputs))).float()
        weights[f"{name}.bias"] = torch.zeros(outputs)
    parameters = [weight.requires_grad_() for weight in weights.values()]
    policy = Policy(weights, torch)

    batches = math.ceil(len(decisions) / BATCH)
    decay = min(PRIOR_FIXATIONS / len(decisions), 2)
    optimiser = torch.optim.AdamW(parameters, LEARNING_RATE, weight_decay=decay, fused=True)
    steps = epochs * batches
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser,
        lambda step: min((step + 1) / (0.1 * steps), 1) * (1 + math.cos(math.pi * step / steps)) / 2,
    )
    for _ in track(range(epochs), "Training"):
        for rows in torch.from_numpy(rng.permutation(len(decisions))).tensor_split(batches):
            optimiser.zero_grad()
            torch.autograd.backward(decisions.loss(policy, rows))
            torch.nn.utils.clip_grad_norm_(parameters, 1, error_if_nonfinite=True)
            optimiser.step()
            schedule.step()
    return {name: weight.detach().numpy() for name, weight in weights.items()}


def _fit_presence(examples: Sequence[Example]) -> dict[str, Floats]:
    present = [example.trial.present for example in examples]
    weight, bias = np.zeros(PRESENCE_FEATURES), np.zeros(1)
    if len(set(present)) == 2:
        features = np.array([example.candidates.presence_features for example in examples])
        # Balanced, so that the probability does not depend on how many trials of each kind were at hand.
        classifier = LogisticRegression(class_weight="balanced", max_iter=1000).fit(features, present)
        weight, bias = classifier.coef_[0], classifier.intercept_
    return {"presence.weight": weight.astype(np.float32), "presence.bias": bias.astype(np.float32)}
