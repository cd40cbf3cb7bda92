"""The network's operations in PyTorch."""

import torch
from torch import Tensor
from torch.nn import functional

from foveate.search.grounded.network import owlvit
from foveate.search.grounded.network.towers import Activation, Towers
from foveate.search.grounded.network.weights import Weights

REDUCED = ("qkv", "mix", "widen", "narrow")


class TorchTowers(Towers):
    """The layers' products are in `precision`. Their sums, the norms and the heads stay float32."""

    def __init__(self, weights: Weights, device: str, precision: torch.dtype = torch.float32) -> None:
        super().__init__(weights)
        self._tensors = {
            name: torch.tensor(
                weight, device=device, dtype=precision if name.split(".")[-2] in REDUCED else torch.float32
            )
            for name, weight in weights.items()
        }

    def _patch_tokens(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        count, rows, columns, _ = patches.shape
        grid = self._tensors["vision.positions"].permute(2, 0, 1)[None]
        positions = functional.interpolate(grid, (rows, columns), mode="bicubic").permute(0, 2, 3, 1)
        x = (self._linear(patches, "vision.patches") + positions).flatten(1, 2)
        places = torch.arange(rows * columns, device=x.device).expand(count, -1)[..., None]
        return self._join(self._tensors["vision.summary"].expand(count, -1, -1), x), places

    def _word_tokens(self, ids: Tensor) -> Tensor:
        return self._tensors["text.words"][ids] + self._tensors["text.positions"][: ids.shape[1]]

    def _linear(self, x: Tensor, name: str) -> Tensor:
        weight, bias = self._pair(name)
        return functional.linear(x.to(weight.dtype), weight, bias)

    def _norm(self, x: Tensor, name: str | None = None) -> Tensor:
        gain, offset = self._pair(name) if name else (None, None)
        return functional.layer_norm(x, x.shape[-1:], gain, offset)

    def _attend(self, qkv: Tensor, heads: int, causal: bool) -> Tensor:
        queries, keys, values = by_head(qkv)
        mixed = functional.scaled_dot_product_attention(queries, keys, values, is_causal=causal)
        return mixed.transpose(1, 2).flatten(2)

    def _activate(self, x: Tensor, kind: Activation) -> Tensor:
        if kind == "QuickGelu":
            return x * (owlvit.QUICK_GELU * x).sigmoid()
        return functional.gelu(x) if kind == "Gelu" else functional.elu(x) + 1

    def _add(self, a: Tensor, b: Tensor) -> Tensor:
        return a + b

    def _multiply(self, a: Tensor, b: Tensor) -> Tensor:
        return a * b

    def _part(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return x[:, :1], x[:, 1:]

    def _join(self, first: Tensor, rest: Tensor) -> Tensor:
        return torch.cat([first, rest], dim=1)

    def _best(self, scores: Tensor, count: int) -> Tensor:
        return scores.topk(count, dim=1).indices

    def _take(self, x: Tensor, order: Tensor) -> Tensor:
        return x.take_along_dim(order, dim=1)

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]


def by_head(qkv: Tensor) -> Tensor:
    """Queries, keys and values, each as (batch, heads, tokens, channels)."""
    return qkv.reshape(*qkv.shape[:2], 3, -1, owlvit.HEAD_WIDTH).permute(2, 0, 3, 1, 4)
