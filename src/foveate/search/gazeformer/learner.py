"""Gazeformer's part in the training loop."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import torch

from foveate.progress import Track
from foveate.scanpath import Floats
from foveate.search.datasets import Located
from foveate.search.fitting import seed_generators
from foveate.search.gazeformer import resnet, roberta
from foveate.search.gazeformer.design import ENCODER, Design, start_codes
from foveate.search.gazeformer.examples import Example, make_examples
from foveate.search.gazeformer.loss import scanpath_losses
from foveate.search.gazeformer.model import RANDOM, GazeformerModel
from foveate.search.gazeformer.network import Network
from foveate.search.gazeformer.recipe import initial_weights, learning_rate
from foveate.search.gazeformer.torch_operations import TorchOperations
from foveate.search.options import TrainingOptions
from foveate.search.team import EVERYTHING, Team

WARM_UP_STEPS = 10
# A batch's gradient is summed over parts of so many images, which is also how processes share it.
IMAGES_AT_ONCE = {"cpu": 1, "cuda": 8}


class GazeformerLearner:
    gradient_limit: float | None = None

    @classmethod
    def prepare(
        cls,
        trials: Sequence[Located],
        validation: Sequence[Located],
        options: TrainingOptions,
        track: Track,
        team: Team,
    ) -> "GazeformerLearner":
        design = Design(
            durations="no-duration" not in options.variants,
            classify_patches="patch-classification" in options.variants,
        )
        if options.width:
            design = replace(design, width=options.width, feed_forward=options.width)
        if options.layers:
            design = replace(design, encoder_layers=options.layers, decoder_layers=options.layers)
        embed = roberta.random_embedding if "random-targets" in options.variants else roberta.Roberta().embed
        targets = {name: embed(name) for name in {located.trial.target for located in (*trials, *validation)}}
        encoder = resnet.ResNet(options.torch_device)
        examples, held_out = (
            make_examples(part, design.fixations, encoder, track, team) for part in (trials, validation)
        )
        return cls(design, examples, held_out, targets, options)

    def __init__(
        self,
        design: Design,
        examples: Sequence[Example],
        validation: Sequence[Example],
        targets: Mapping[str, Floats],
        options: TrainingOptions,
    ) -> None:
        self._design, self._examples, self._validation, self._options = design, examples, validation, options
        self._device = options.torch_device or "cpu"
        self._rng = np.random.default_rng(options.seed)
        self._operations = TorchOperations(self._device)

        # RoBERTa's vectors of different words are nearly parallel, so the network learns from their
        # standardised differences. `model` folds that into the first linear map.
        known = np.array([targets[name] for name in sorted({n for e in examples for n in e.targets})])
        self._centre = known.mean(axis=0)
        self._spread = (known - self._centre).std() or np.float32(1)
        self._targets = {name: (vector - self._centre) / self._spread for name, vector in targets.items()}

        initial = initial_weights(design, examples, self._rng)
        self.weights = {name: self._operations.constant(w).requires_grad_() for name, w in initial.items()}
        self._network = Network(design, self.weights, self._operations)
        scanpaths = _count(examples)
        groups = [
            {"params": [w], "lr": learning_rate(name, scanpaths, design.width)}
            for name, w in self.weights.items()
        ]
        self.optimiser: torch.optim.Optimizer = torch.optim.AdamW(
            groups, betas=(0.9, 0.98), eps=1e-9, weight_decay=1e-4, fused=True
        )

    def shuffled_batches(self) -> list[list[Example]]:
        """Whole images, so that each is encoded once for all its scanpaths."""
        shuffled = [self._examples[index] for index in self._rng.permutation(len(self._examples))]
        sizes = np.array([len(example.valid) for example in shuffled])
        places = (sizes.cumsum() - sizes) * math.ceil(sizes.sum() / self._options.batch_size) // sizes.sum()
        batches: dict[int, list[Example]] = {}
        for place, example in zip(places.tolist(), shuffled, strict=True):
            batches.setdefault(place, []).append(example)
        return list(batches.values())

    def backward(self, batch: Sequence[Example], portion: slice = EVERYTHING) -> float:
        total = 0.0
        for loss in self._losses(batch, portion, training=True):
            torch.autograd.backward(loss)
            total += loss.item()
        return total

    def validation_loss(self, portion: slice = EVERYTHING) -> float | None:
        if not self._validation:
            return None
        return sum(map(float, self._losses(self._validation, portion, training=False)))

    def rate_factor(self, step: int) -> float:
        return min((step + 1) / WARM_UP_STEPS, 1)

    def model(self, weights: dict[str, Floats], record: dict[str, Any]) -> GazeformerModel:
        weight, bias = (f"{ENCODER}.text_transform.{part}" for part in ("weight", "bias"))
        scaled = weights[weight] / self._spread
        weights = weights | {weight: scaled, bias: weights[bias] - scaled @ self._centre}
        target_encoder = RANDOM if "random-targets" in self._options.variants else str(roberta.RELEASE)
        return GazeformerModel(self._design, weights, str(resnet.RELEASE), target_encoder, record)

    def _losses(
        self, examples: Sequence[Example], portion: slice, *, training: bool
    ) -> Iterator[torch.Tensor]:
        """Parts that add up to the mean loss per scanpath."""
        operations = self._operations
        at_once = min(IMAGES_AT_ONCE[self._device], math.ceil(len(examples) / (portion.step or 1)))
        tensor, count = operations.constant, _count(examples)
        firsts = range(0, len(examples), at_once)
        # A seed for each part, so that its dropout is the same whichever process takes it.
        seeds = torch.randint(2**62, (len(firsts),)).tolist() if training else []
        for first in firsts[portion]:
            if training:
                seed_generators(seeds[first // at_once], self.weights)
            part = examples[first : first + at_once]
            fixations, valid = (np.concatenate([getattr(e, n) for e in part]) for n in ("fixations", "valid"))
            operations.training, operations.sharing = training, list(chain(*(e.people for e in part)))
            owners = [index for index, example in enumerate(part) for _ in example.targets]
            with torch.autocast(self._device, torch.bfloat16, enabled=_has_bfloat16(self._device)):
                images = self._network.encode(tensor(np.stack([e.features() for e in part])).float())
                outputs = self._network.decode(
                    torch.stack([images[owner] for owner in owners]),
                    tensor(np.array([[self._targets[name]] for e in part for name in e.targets])),
                    tensor(start_codes(fixations[:, 0, :2], self._design)),
                )
            yield scanpath_losses(outputs, tensor(fixations), tensor(valid), sample=training).sum() / count


def _count(examples: Sequence[Example]) -> int:
    return sum(len(example.valid) for example in examples)


def _has_bfloat16(device: str) -> bool:
    """In hardware, where it trains three times as fast; emulated, it is slower than float32."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
