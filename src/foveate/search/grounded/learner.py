"""Fitting the policy and the presence classifier by maximum likelihood."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from foveate.progress import Track
from foveate.scanpath import Floats
from foveate.search.datasets import Framed, Located
from foveate.search.grounded.candidates import PRESENCE_FEATURES
from foveate.search.grounded.decisions import Decisions
from foveate.search.grounded.detector import CachingDetector, Detector
from foveate.search.grounded.examples import Example, detect_ahead, imageless_examples, make_examples
from foveate.search.grounded.model import GroundedModel
from foveate.search.grounded.policy import LAYERS, Focus, Policy
from foveate.search.grounded.salience import fit_salience
from foveate.search.grounded.scene import Knowledge
from foveate.search.grounded.vocabulary import vocabulary
from foveate.search.options import TrainingOptions
from foveate.search.team import EVERYTHING, Team

LEARNING_RATE = 0.01
# Weight decay is this over an epoch's number of fixations, so the prior fades as the data grows.
PRIOR_FIXATIONS = 10_000
# An epoch has every search with an image, and at most so many times as many fixations of the other kinds.
IMAGELESS, FREE_VIEWING = 2.0, 1.5
# On the detector's scores, so that the policy cannot learn a photograph by heart.
SCORE_NOISE = 0.35
# Chosen so that held-out samples reach the target as often, and as soon, as people do.
FOCUS = Focus(temperature=0.85, scatter=0.7, persistence=0.15)
OUTPUT_LAYERS = ("landing", "duration")


class GroundedLearner:
    """A GPU runs only the detector: the policy is too small to gain from one."""

    gradient_limit: float | None = 1

    @classmethod
    def prepare(
        cls,
        trials: Sequence[Located],
        validation: Sequence[Located],
        options: TrainingOptions,
        track: Track,
        team: Team,
        imageless: Sequence[Framed] = (),
    ) -> "GroundedLearner":
        detector = CachingDetector(options.torch_device)
        detect_ahead([*trials, *validation], detector, track, team.portion)
        team.wait()
        knowledge = learn_knowledge(trials, detector, options.seed, track)
        examples, held_out = (
            make_examples(part, detector, knowledge, track) for part in (trials, validation)
        )
        return cls(examples + imageless_examples(imageless, examples), held_out, knowledge, options)

    def __init__(
        self,
        examples: Sequence[Example],
        validation: Sequence[Example],
        knowledge: Knowledge,
        options: TrainingOptions,
    ) -> None:
        self._examples = [each for each in examples if not each.candidates.stand_in]
        self._knowledge = knowledge
        kinds = [
            ([each for each in self._examples if each.trial.target], 1.0),
            ([each for each in examples if each.candidates.stand_in], IMAGELESS),
            ([each for each in self._examples if not each.trial.target], FREE_VIEWING),
        ]
        sources = [(Decisions(part), times) for part, times in kinds if part]
        self._sources = [(rows, min(len(rows), round(times * len(sources[0][0])))) for rows, times in sources]
        self._validation = Decisions(validation) if validation else None
        self._rng = np.random.default_rng(options.seed)
        self._batches = math.ceil(self._sources[0][1] / options.batch_size)
        self._steps = options.epochs * self._batches

        self.weights: dict[str, torch.Tensor] = {}
        for name, (inputs, outputs) in LAYERS.items():
            bound = (0.1 if name in OUTPUT_LAYERS else 1) / math.sqrt(inputs)
            drawn = self._rng.uniform(-bound, bound, (inputs, outputs))
            self.weights[f"{name}.weight"] = torch.tensor(drawn, dtype=torch.float32, requires_grad=True)
            self.weights[f"{name}.bias"] = torch.zeros(outputs, requires_grad=True)
        self._policy = Policy(self.weights, torch)
        decay = min(PRIOR_FIXATIONS / sum(count for _, count in self._sources), 2)
        self.optimiser: torch.optim.Optimizer = torch.optim.AdamW(
            self.weights.values(), LEARNING_RATE, weight_decay=decay, fused=True
        )

    def shuffled_batches(self) -> Sequence[tuple[torch.Tensor, ...]]:
        orders = (torch.from_numpy(self._rng.permutation(len(rows))[:count]) for rows, count in self._sources)
        return list(zip(*(order.tensor_split(self._batches) for order in orders), strict=True))

    def backward(self, batch: tuple[torch.Tensor, ...], portion: slice = EVERYTHING) -> float:
        parts = [(source, rows) for (source, _), rows in zip(self._sources, batch, strict=True) if len(rows)]
        losses = [source.loss(self._policy, rows, SCORE_NOISE, portion) for source, rows in parts]
        loss = torch.stack(losses).sum() / sum(map(len, batch))
        torch.autograd.backward(loss)
        return loss.item()

    def validation_loss(self, portion: slice = EVERYTHING) -> float | None:
        return self._validation.mean_loss(self._policy, portion) if self._validation else None

    def rate_factor(self, step: int) -> float:
        return min((step + 1) / (0.1 * self._steps), 1) * (1 + math.cos(math.pi * step / self._steps)) / 2

    def model(self, weights: dict[str, Floats], record: dict[str, Any]) -> GroundedModel:
        conditions = sorted({example.trial.condition for example in self._examples})
        presence = _fit_presence([example for example in self._examples if example.trial.target])
        fixed = self._knowledge._asdict() | {"focus": np.array(FOCUS, np.float32)}
        return GroundedModel(weights | presence | fixed, conditions, record)


def learn_knowledge(trials: Sequence[Located], detector: Detector, seed: int, track: Track) -> Knowledge:
    words = np.stack([detector.embed(word)[-1] for word in vocabulary()])
    return Knowledge(words, fit_salience(trials, detector, seed, track))


def _fit_presence(examples: Sequence[Example]) -> dict[str, Floats]:
    present = [example.trial.present for example in examples]
    weight, bias = np.zeros(PRESENCE_FEATURES), np.zeros(1)
    if len(set(present)) == 2:
        features = np.array([example.candidates.presence_features for example in examples])
        # Balanced, so that the probability does not depend on how many trials of each kind were at hand.
        classifier = LogisticRegression(class_weight="balanced", max_iter=1000).fit(features, present)
        weight, bias = classifier.coef_[0], classifier.intercept_
    return {"presence.weight": weight.astype(np.float32), "presence.bias": bias.astype(np.float32)}
