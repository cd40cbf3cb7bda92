"""Where Gazeformer's weights start, and how fast each learns."""

import math
from collections.abc import Sequence

import numpy as np

from foveate.scanpath import Floats
from foveate.search.gazeformer.design import ENCODER, PATCH_HEAD, QUERIES, TOKEN_HEAD, Design, gaussian_heads
from foveate.search.gazeformer.examples import Example

PUBLISHED_SCANPATHS = 21_000
# For weights by the start of their name: the authors' rate, and the most that less data raises it to.
RATES = {
    ENCODER: (1e-6, 1e-4),
    TOKEN_HEAD: (1e-6, 3e-3),
    PATCH_HEAD: (1e-4, 1e-3),
    "generator_t_mu": (2e-6, 3e-2),
    "generator_t_logvar": (2e-6, 1e-4),
    "generator_x_mu": (1e-4, 3e-2),
    "generator_y_mu": (1e-4, 3e-2),
    "": (1e-4, 1e-4),
}


def learning_rate(name: str, scanpaths: int, width: int) -> float:
    """The published rate on the published amount of data. Less data has fewer steps, and fewer epochs
    before it is learnt by heart, so the rates rise with the square of the shortfall.
    """
    published, most = next(rates for start, rates in RATES.items() if name.startswith(start))
    rate = min(published * max(PUBLISHED_SCANPATHS / scanpaths, 1) ** 2, most)
    # A step moves a layer's output by its rate times its number of inputs.
    return rate * Design.width / width


def initial_weights(
    design: Design, examples: Sequence[Example], rng: np.random.Generator
) -> dict[str, Floats]:
    """PyTorch's usual scales, with the heads at the means of the data: from zero they never get there."""
    weights = {}
    for name, shape in design.shapes().items():
        if name == QUERIES:
            weights[name] = rng.standard_normal(shape)
        elif len(shape) == 2:
            weights[name] = rng.uniform(-1, 1, shape) / math.sqrt(shape[1])
        else:
            weights[name] = np.full(shape, name.endswith("weight"), float)
    made = np.concatenate([example.fixations[example.valid] for example in examples])
    for axis, mean in zip("xyt", made.mean(axis=0), strict=True):
        if (bias := f"{gaussian_heads(axis)[0]}.bias") in weights:
            weights[bias][:] = mean
    return {name: weight.astype(np.float32) for name, weight in weights.items()}
