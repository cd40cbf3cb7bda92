"""The network, written once. PyTorch runs it on a GPU and to slim it; for the CPU it becomes ONNX graphs."""

from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple

from foveate.search.grounded.network import owlvit
from foveate.search.grounded.network.weights import Weights, layer_names

Value = Any
Activation = Literal["Gelu", "QuickGelu", "EluPlusOne"]


class PatchOutputs(NamedTuple):
    """One row for each patch that reached the end. `places` has their numbers, counted row by row."""

    embeddings: Value
    shift: Value
    scale: Value
    box_offsets: Value
    places: Value


class Towers(ABC):
    """Values have the shape (batch, tokens, channels). A picture's first token is its summary."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights

    def see(self, patches: Value) -> PatchOutputs:
        """From raw RGB, as (batch, rows, columns, a patch's values)."""
        x, places = self._patch_tokens(patches)
        x = self._norm(x, "vision.first_norm")
        for layer in layer_names("vision"):
            x = self._attention(x, layer, causal=False)
            if (count := self._weights.get(f"{layer}.probe.count")) is not None:
                summary, rest = self._part(x)
                order = self._best(self._linear(self._norm(rest), f"{layer}.probe"), int(count[0]))
                x, places = self._join(summary, self._take(rest, order)), self._take(places, order)
            x = self._feed_forward(x, layer)
        x = self._norm(self._multiply(*self._part(self._norm(x, "vision.last_norm"))), "head.norm")
        scores = [self._linear(x, f"head.{part}") for part in ("embedding", "shift", "scale")]
        scores[2] = self._activate(scores[2], "EluPlusOne")
        for index in range(2):
            x = self._activate(self._linear(x, f"head.box{index}"), "Gelu")
        return PatchOutputs._make([*scores, self._linear(x, "head.box2"), places])

    def read(self, ids: Value) -> Value:
        """Rows of token ids -> an embedding at every position; a phrase's is that of its end token."""
        x = self._word_tokens(ids)
        for layer in layer_names("text"):
            x = self._feed_forward(self._attention(x, layer, causal=True), layer)
        return self._linear(self._norm(x, "text.last_norm"), "text.projection")

    def _attention(self, x: Value, layer: str, causal: bool) -> Value:
        heads = self._weights[f"{layer}.mix.weight"].shape[1] // owlvit.HEAD_WIDTH
        mixed = self._attend(self._linear(self._norm(x), f"{layer}.qkv"), heads, causal)
        return self._add(x, self._linear(mixed, f"{layer}.mix"))

    def _feed_forward(self, x: Value, layer: str) -> Value:
        hidden = self._activate(self._linear(self._norm(x), f"{layer}.widen"), "QuickGelu")
        return self._add(x, self._linear(hidden, f"{layer}.narrow"))

    @abstractmethod
    def _patch_tokens(self, patches: Value) -> tuple[Value, Value]:
        """The tokens, and each patch's number as a channel."""

    @abstractmethod
    def _word_tokens(self, ids: Value) -> Value: ...
    @abstractmethod
    def _linear(self, x: Value, name: str) -> Value: ...
    @abstractmethod
    def _norm(self, x: Value, name: str | None = None) -> Value: ...
    @abstractmethod
    def _attend(self, qkv: Value, heads: int, causal: bool) -> Value: ...
    @abstractmethod
    def _activate(self, x: Value, kind: Activation) -> Value: ...
    @abstractmethod
    def _add(self, a: Value, b: Value) -> Value: ...
    @abstractmethod
    def _multiply(self, a: Value, b: Value) -> Value: ...
    @abstractmethod
    def _part(self, x: Value) -> tuple[Value, Value]:
        """The first token, and the rest."""

    @abstractmethod
    def _join(self, first: Value, rest: Value) -> Value: ...
    @abstractmethod
    def _best(self, scores: Value, count: int) -> Value: ...
    @abstractmethod
    def _take(self, x: Value, order: Value) -> Value: ...
