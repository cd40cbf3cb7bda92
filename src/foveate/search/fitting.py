"""The training loop of every architecture: a schedule, validation, early stopping and checkpoints."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch
import xxhash

from foveate.errors import SetupError
from foveate.progress import Track, untracked
from foveate.scanpath import Floats
from foveate.search.checkpoints import Checkpoint, State
from foveate.search.options import TrainingOptions
from foveate.search.team import ALONE, Team

CHECKPOINT_SECONDS = 300

log = logging.getLogger(__name__)


class Learner(Protocol):
    """What an architecture brings to the loop."""

    weights: dict[str, torch.Tensor]
    optimiser: torch.optim.Optimizer
    gradient_limit: float | None

    def shuffled_batches(self) -> Sequence[Any]:
        """The next epoch's. The loop asks for every epoch in turn, also when it resumes."""

    def backward(self, batch: Any, portion: slice) -> float:
        """Return a portion's part of the batch's mean loss, and leave its gradient in the weights."""

    def validation_loss(self, portion: slice) -> float | None:
        """A portion's part of it. None without validation data."""

    def rate_factor(self, step: int) -> float: ...


@dataclass(frozen=True)
class Fit:
    """The weights of the epoch with the best validation loss, or else of the last."""

    weights: dict[str, Floats]
    record: dict[str, Any]


def fit(
    learner: Learner,
    options: TrainingOptions,
    checkpoint: Checkpoint | None = None,
    track: Track = untracked,
    team: Team = ALONE,
) -> Fit:
    """Stops after `options.epochs`, or after `options.patience` epochs without a better validation loss."""
    rates = [group["lr"] for group in learner.optimiser.param_groups]
    state = checkpoint.restore(learner.weights, learner.optimiser) if checkpoint else State()
    if len(set(team.gather(state.step))) > 1:
        raise SetupError(
            "training: only some processes find the checkpoint; put --out on a shared file system"
        )
    saved = time.monotonic()

    def save() -> None:
        nonlocal saved
        if checkpoint and team.leads:
            checkpoint.save(state, learner.weights, learner.optimiser)
        saved = time.monotonic()

    for epoch in range(1, options.epochs + 1):
        batches = learner.shuffled_batches()
        if epoch <= len(state.losses):
            continue
        if state.best and len(state.losses) - state.best_epoch >= options.patience:
            log.info("No better validation loss since epoch %d; keeping that one.", state.best_epoch)
            break
        for batch in track(batches[len(state.batch_losses) :], f"Epoch {epoch}"):
            for group, rate in zip(learner.optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * learner.rate_factor(state.step)
            state.batch_losses.append(_step(learner, batch, options.seed, state.step, team))
            state.step += 1
            if time.monotonic() - saved > CHECKPOINT_SECONDS:
                save()
        _end_epoch(learner, state, team)
        save()
        validation = "".join(f", validation {loss:.3f}" for loss in state.validation_losses[-1:])
        log.info("Epoch %d of %d: loss %.3f%s", epoch, options.epochs, state.losses[-1], validation)

    record: dict[str, Any] = {"epochs": len(state.losses), "seed": options.seed}
    if state.best:
        record |= {
            "best_epoch": state.best_epoch,
            "losses": state.losses,
            "validation_losses": state.validation_losses,
        }
    weights = state.best or learner.weights
    return Fit({name: weights[name].detach().cpu().numpy() for name in learner.weights}, record)


def seed_generators(seed: int, weights: dict[str, torch.Tensor]) -> None:
    """Those of the CPU and of the weights' GPU. `torch.manual_seed` would touch every GPU's."""
    for generator in torch.default_generator, *(torch.cuda.default_generators[gpu] for gpu in _gpus(weights)):
        generator.manual_seed(seed)


def _gpus(weights: dict[str, torch.Tensor]) -> set[int]:
    return {weight.get_device() for weight in weights.values() if weight.is_cuda}


def _step(learner: Learner, batch: Any, seed: int, step: int, team: Team) -> float:
    learner.optimiser.zero_grad()
    # Each step has its own seed, so a resumed run needs no generator's state, and the caller's is untouched.
    with torch.random.fork_rng(_gpus(learner.weights)):
        seed_generators(xxhash.xxh3_64_intdigest(str(step).encode(), seed), learner.weights)
        loss = sum(team.gather(learner.backward(batch, team.portion)))
    if not math.isfinite(loss):
        raise SetupError(f"training: the loss is {loss} at step {step}; try another seed")
    team.sum_gradients(learner.weights.values())
    if learner.gradient_limit:
        torch.nn.utils.clip_grad_norm_(learner.weights.values(), learner.gradient_limit)
    learner.optimiser.step()
    return loss


def _end_epoch(learner: Learner, state: State, team: Team) -> None:
    state.losses.append(sum(state.batch_losses) / len(state.batch_losses))
    state.batch_losses.clear()
    with torch.no_grad():
        loss = learner.validation_loss(team.portion)
    if loss is not None:
        state.validation_losses.append(sum(team.gather(loss)))
        if state.best_epoch == len(state.losses):
            state.best = {name: weight.detach().clone() for name, weight in learner.weights.items()}
