"""The network's operations in PyTorch."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from foveate.scanpath import Floats
from foveate.search.gazeformer.design import Design
from foveate.search.gazeformer.network import Network
from foveate.search.runtimes import autocast

INT16_VALUES = 2**16


class TorchOperations:
    """`sharing` says how many consecutive rows of queries belong to each row of keys, where they differ."""

    def __init__(self, device: str) -> None:
        self._device = device
        self.training = False
        self.sharing: Sequence[int] = ()

    def constant(self, array: NDArray[Any]) -> Tensor:
        return torch.tensor(array, device=self._device)

    def add(self, a: Tensor, b: Tensor) -> Tensor:
        return a + b

    def multiply(self, a: Tensor, b: Tensor) -> Tensor:
        return a * b

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        if not self.training:
            return x
        # Four decisions from each random number. PyTorch's own dropout is slow on a CPU.
        bits = torch.empty((x.numel() + 3) // 4, dtype=torch.int64, device=x.device).random_(-(2**63), None)
        kept = bits.view(torch.int16)[: x.numel()].view(x.shape) >= round((rate - 0.5) * INT16_VALUES)
        return x * kept.view(torch.uint8).to(x.dtype).mul_(1 / (1 - rate))

    def norm(self, x: Tensor, gain: Tensor, offset: Tensor) -> Tensor:
        return functional.layer_norm(x, gain.shape, gain, offset)

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.linear(x, weight, bias)

    def head(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        with torch.autocast(self._device, enabled=False):
            return functional.linear(x.float(), weight, bias)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, heads: int, dropout: float) -> Tensor:
        if len(queries) == len(keys):
            return self._attend(queries, keys, values, heads, dropout)
        groups = zip(torch.split(queries, list(self.sharing)), keys[:, None], values[:, None], strict=True)
        mixed = [
            self._attend(q.flatten(0, 1)[None], k, v, heads, dropout).view(q.shape) for q, k, v in groups
        ]
        return torch.cat(mixed)

    def attention_map(self, queries: Tensor, keys: Tensor, heads: int) -> Tensor:
        return _attention_weights(queries, keys, heads).mean(dim=1)

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor, heads: int, dropout: float) -> Tensor:
        weights = self.dropout(_attention_weights(queries, keys, heads), dropout)
        return (weights @ _by_head(values, heads)).transpose(1, 2).flatten(2)


def _by_head(x: Tensor, heads: int) -> Tensor:
    return x.reshape(*x.shape[:2], heads, -1).transpose(1, 2)


def _attention_weights(queries: Tensor, keys: Tensor, heads: int) -> Tensor:
    scale: float = (queries.shape[2] / heads) ** -0.5
    return (_by_head(queries * scale, heads) @ _by_head(keys, heads).mT).softmax(dim=3)


class TorchRunner:
    def __init__(self, design: Design, weights: Mapping[str, Floats], device: str) -> None:
        operations = TorchOperations(device)
        self._tensor, self._device = operations.constant, device
        self._network = Network(design, {name: self._tensor(w) for name, w in weights.items()}, operations)

    def encode(self, features: Floats) -> Tensor:
        with autocast(self._device):
            image: Tensor = self._network.encode(self._tensor(features))
        return image

    def decode(self, image: Tensor, target: Floats, start: Floats) -> dict[str, Floats]:
        with autocast(self._device):
            outputs = self._network.decode(image, self._tensor(target), self._tensor(start), with_map=True)
        return {name: output[0].float().cpu().numpy() for name, output in outputs.items()}
