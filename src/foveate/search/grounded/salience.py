"""Which of the detector's boxes draw the eye, learnt from free viewing."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from foveate.progress import Track
from foveate.scanpath import Floats
from foveate.search.datasets import Located
from foveate.search.grounded.detector import Detector
from foveate.search.grounded.photograph import place_photograph
from foveate.search.grounded.scene import SALIENCE_FEATURES, Boxes
from foveate.search.pictures import load_picture

# More would add only memory: there is one weight for each feature.
MOST_PHOTOGRAPHS = 1000
STEPS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 400, 16, 0.03, 0.1
# The density, per square degree, of looks that no box explains.
ELSEWHERE = 1e-5


def fit_salience(trials: Sequence[Located], detector: Detector, seed: int, track: Track) -> Floats:
    """The weights of a softmax over boxes, each a Gaussian of looks. Zeros, without free viewing."""
    weights, rng = torch.zeros(SALIENCE_FEATURES, requires_grad=True), np.random.default_rng(seed)
    viewed = [located for located in trials if not located.trial.target]
    chosen = [viewed[index] for index in rng.permutation(len(viewed))[:MOST_PHOTOGRAPHS]]
    photographs = [_looks(located, detector) for located in track(chosen, "Learning salience")]
    optimiser = torch.optim.AdamW([weights], weight_decay=WEIGHT_DECAY)
    for step in range(STEPS if photographs else 0):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 + math.cos(math.pi * step / STEPS)) / 2
        optimiser.zero_grad()
        batch = (photographs[index] for index in rng.integers(len(photographs), size=BATCH))
        densities = torch.cat([looks @ (features @ weights).softmax(0) for features, looks in batch])
        torch.autograd.backward(-(densities + ELSEWHERE).log().mean())
        optimiser.step()
    return weights.detach().numpy()


def _looks(located: Located, detector: Detector) -> tuple[torch.Tensor, torch.Tensor]:
    """The boxes' features, and the density of each fixation under each box."""
    photograph, placement = place_photograph(load_picture(located.path))
    boxes = Boxes(detector.detect(photograph), detector.any_object, placement.size_degrees)
    points = placement.to_degrees(np.concatenate([path.points[1:] for path in located.trial.scanpaths]))
    spreads = 0.25 * boxes.sizes + 0.8
    squares = (((points[:, None] - boxes.centres) / spreads) ** 2).sum(axis=2)
    densities = np.exp(-0.5 * np.minimum(squares, 60)) / (2 * math.pi * spreads.prod(axis=1))
    return torch.from_numpy(boxes.salience_features()), torch.from_numpy(densities)
