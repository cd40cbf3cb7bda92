"""The processes that train one model together, under Accelerate. Alone, a process needs none of it."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from foveate.errors import require_extra

if TYPE_CHECKING:
    from torch import Tensor

# Where `accelerate launch`, torchrun and the MPI launchers say how many they have started.
SIZE_VARIABLES = ("WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE")
EVERYTHING = slice(None)


class Team:
    """`portion` picks this process's part of any work. Only the leader writes files."""

    def __init__(self, accelerator: Any = None) -> None:
        self._accelerator = accelerator
        self.portion = (
            slice(accelerator.process_index, None, accelerator.num_processes) if accelerator else EVERYTHING
        )
        self.leads = not self.portion.start

    def wait(self) -> None:
        if self._accelerator:
            self._accelerator.wait_for_everyone()

    def gather(self, value: float) -> list[float]:
        """That of each process, in the same order for all."""
        if not self._accelerator:
            return [value]
        import torch

        own = torch.tensor([value], dtype=torch.float64, device=self._accelerator.device)
        return list(self._accelerator.gather(own).tolist())

    def sum_gradients(self, weights: Iterable["Tensor"]) -> None:
        if not self._accelerator:
            return
        import torch

        listed = list(weights)
        own = torch.cat([(torch.zeros_like(w) if w.grad is None else w.grad).flatten() for w in listed])
        total = self._accelerator.reduce(own.to(self._accelerator.device), "sum").to(own.device)
        for weight, part in zip(listed, total.split([w.numel() for w in listed]), strict=True):
            weight.grad = part.view_as(weight)


ALONE = Team()


def launched() -> bool:
    return any(os.environ.get(name, "1") != "1" for name in SIZE_VARIABLES)


def disband() -> bool:
    """After the last training. Returns whether this process speaks for those that were launched with it."""
    if not launched():
        return True
    from accelerate import PartialState

    state = PartialState()
    state.destroy_process_group()
    return bool(state.is_main_process)


@contextmanager
def launched_team(on_gpu: bool) -> Iterator[Team]:
    """This process and those that were launched with it. Only the leader reports progress."""
    if not launched():
        yield ALONE
        return
    require_extra("scale", "accelerate")
    from accelerate import Accelerator

    accelerator, log = Accelerator(cpu=not on_gpu), logging.getLogger("foveate")
    team, level = Team(accelerator), log.level
    log.setLevel(level if team.leads else logging.ERROR)
    try:
        yield team
        team.wait()
    finally:
        log.setLevel(level)
