"""All that a killed training run needs in order to end as it would have."""

import json
import logging
import shutil
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from foveate.files import atomic_output
from foveate.search.model_file import weights_checksum

FORMAT_VERSION = 1

log = logging.getLogger(__name__)

Tensors = dict[str, torch.Tensor]


@dataclass
class State:
    """The losses are per finished epoch, and `batch_losses` those of the epoch under way."""

    step: int = 0
    losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)
    batch_losses: list[float] = field(default_factory=list)
    best: Tensors = field(default_factory=dict)

    @property
    def best_epoch(self) -> int:
        return self.validation_losses.index(min(self.validation_losses)) + 1


class Checkpoint:
    """`run` stands for the data and the options. It names the folder, so no other run's is ever resumed."""

    def __init__(self, folder: Path, run: str) -> None:
        self.path = folder / f"checkpoint.v{FORMAT_VERSION}-{run}" / "state.safetensors"

    def remove(self) -> None:
        """With any half-written copy that a kill left beside it."""
        shutil.rmtree(self.path.parent, ignore_errors=True)

    def save(self, state: State, weights: Tensors, optimiser: torch.optim.Optimizer) -> None:
        parts = {"weights": weights, "best": state.best}
        parts |= {str(index): moments for index, moments in optimiser.state_dict()["state"].items()}
        tensors = {
            f"{part}/{name}": tensor.detach().cpu().contiguous()
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        progress = json.dumps({name: value for name, value in vars(state).items() if name != "best"})
        with atomic_output(self.path) as file:
            file.write(save(tensors, {"progress": progress, "checksum": _checksum(tensors)}))

    def restore(self, weights: Tensors, optimiser: torch.optim.Optimizer) -> State:
        """A fresh state, if there is nothing to resume."""
        if not self.path.exists():
            return State()
        try:
            with safe_open(self.path, "pt") as file:
                names, header = file.keys(), file.metadata()
                tensors = {name: file.get_tensor(name).clone() for name in names}
            state, intact = State(**json.loads(header["progress"])), _checksum(tensors) == header["checksum"]
        except (SafetensorError, OSError, KeyError, TypeError, ValueError):
            intact = False
        if not intact:
            log.warning("%s: the checkpoint is damaged; training starts again.", self.path)
            return State()

        parts: dict[str, Tensors] = defaultdict(dict)
        for key, tensor in tensors.items():
            part, name = key.split("/")
            parts[part][name] = tensor
        for name, tensor in parts.pop("weights").items():
            weights[name].detach().copy_(tensor)
        state.best = parts.pop("best", {})
        moments = {int(index): named for index, named in parts.items()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        log.info("Resuming at epoch %d, batch %d.", len(state.losses) + 1, len(state.batch_losses) + 1)
        return state


def _checksum(tensors: Tensors) -> str:
    return weights_checksum({name: tensor.numpy() for name, tensor in tensors.items()})
