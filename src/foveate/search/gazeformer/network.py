"""The network, written once. PyTorch runs it to train and on a GPU; for the CPU it becomes an ONNX graph."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from foveate.frames import Size
from foveate.scanpath import Floats
from foveate.search.gazeformer.design import (
    COLUMNS,
    DECODER,
    ENCODER,
    QUERIES,
    ROWS,
    START,
    Design,
    decoder_layer,
    encoder_layer,
    patch_cells,
    position_code,
)

ENCODER_DROPOUT, DECODER_DROPOUT, HEAD_DROPOUT = 0.1, 0.2, 0.4
ATTENTION = "attention"

Value = Any


class Operations(Protocol):
    """On values of the shape (batch, tokens, channels), with broadcasting."""

    def constant(self, array: Floats) -> Value: ...
    def add(self, a: Value, b: Value) -> Value: ...
    def multiply(self, a: Value, b: Value) -> Value: ...
    def relu(self, x: Value) -> Value: ...
    def dropout(self, x: Value, rate: float) -> Value: ...
    def norm(self, x: Value, gain: Any, offset: Any) -> Value: ...
    def linear(self, x: Value, weight: Any, bias: Any) -> Value: ...
    def head(self, x: Value, weight: Any, bias: Any) -> Value:
        """`linear`, never in reduced precision."""

    def attend(self, queries: Value, keys: Value, values: Value, heads: int, dropout: float) -> Value: ...
    def attention_map(self, queries: Value, keys: Value, heads: int) -> Value:
        """The weights that `attend` gives the keys, averaged over the heads."""


class Network:
    def __init__(self, design: Design, weights: Mapping[str, Any], operations: Operations) -> None:
        self._design, self._weights, self._ops = design, weights, operations
        self._positions = operations.constant(position_code(patch_cells(), Size(COLUMNS, ROWS), design.width))
        self._first_slot = operations.constant(np.eye(design.fixations, 1, dtype=np.float32))

    def encode(self, features: Value) -> Value:
        """All that needs no target: from backbone features to the image's half of the fusion."""
        x = self._linear(features, f"{ENCODER}.input_proj")
        for layer in map(encoder_layer, range(self._design.encoder_layers)):
            placed = self._ops.add(x, self._positions)
            attended = self._attention(f"{layer}.self_attn", placed, placed, x, ENCODER_DROPOUT)
            x = self._residual(x, attended, f"{layer}.norm1", ENCODER_DROPOUT)
            x = self._feed_forward(x, layer, f"{layer}.norm2", ENCODER_DROPOUT)
        x = self._linear(self._norm(x, f"{ENCODER}.encoder.norm"), f"{ENCODER}.img_transform")
        # A linear map of (image, target) is the sum of one map of each, so the target need not be tiled.
        weight, bias = self._pair(f"{DECODER}.linear")
        return self._ops.linear(x, weight[:, : self._design.width], bias)

    def decode(
        self, image: Value, target: Value, start: Value, *, with_map: bool = False
    ) -> dict[str, Value]:
        """Each head's output for each fixation. Several starts may share an image and a target."""
        ops, design = self._ops, self._design
        weight, bias = self._pair(f"{DECODER}.linear")
        text = self._linear(target, f"{ENCODER}.text_transform")
        text = ops.linear(text, weight[:, design.width :], 0 * bias)
        joint = ops.dropout(ops.relu(ops.add(image, text)), DECODER_DROPOUT)
        placed = ops.add(joint, self._positions)

        x, steps = ops.multiply(self._linear(start, START), self._first_slot), self._weights[QUERIES]
        for layer in map(decoder_layer, range(design.decoder_layers)):
            timed = ops.add(x, steps)
            attended = self._attention(f"{layer}.self_attn", timed, timed, timed, DECODER_DROPOUT)
            x = self._residual(x, attended, f"{layer}.norm1", DECODER_DROPOUT)
            name = f"{layer}.multihead_attn"
            projected = self._project(name, ops.add(x, steps), placed, joint)
            x = self._residual(
                x, self._mix(name, projected, DECODER_DROPOUT), f"{layer}.norm2", DECODER_DROPOUT
            )
            x = self._feed_forward(x, layer, f"{layer}.norm3", DECODER_DROPOUT)
        x = ops.dropout(self._norm(x, f"{DECODER}.decoder.norm"), HEAD_DROPOUT)
        outputs = {name: ops.head(x, *self._pair(name)) for name in design.heads()}
        if with_map:
            outputs[ATTENTION] = ops.attention_map(projected[0], projected[1], design.attention_heads)
        return outputs

    def _attention(self, name: str, queries: Value, keys: Value, values: Value, dropout: float) -> Value:
        return self._mix(name, self._project(name, queries, keys, values), dropout)

    def _project(self, name: str, *inputs: Value) -> list[Value]:
        weights = self._weights[f"{name}.in_proj_weight"].reshape(3, self._design.width, -1)
        biases = self._weights[f"{name}.in_proj_bias"].reshape(3, -1)
        return [self._ops.linear(*parts) for parts in zip(inputs, weights, biases, strict=True)]

    def _mix(self, name: str, projected: list[Value], dropout: float) -> Value:
        queries, keys, values = projected
        mixed = self._ops.attend(queries, keys, values, self._design.attention_heads, dropout)
        return self._linear(mixed, f"{name}.out_proj")

    def _feed_forward(self, x: Value, layer: str, norm: str, dropout: float) -> Value:
        hidden = self._ops.dropout(self._ops.relu(self._linear(x, f"{layer}.linear1")), dropout)
        return self._residual(x, self._linear(hidden, f"{layer}.linear2"), norm, dropout)

    def _residual(self, x: Value, change: Value, norm: str, dropout: float) -> Value:
        return self._norm(self._ops.add(x, self._ops.dropout(change, dropout)), norm)

    def _linear(self, x: Value, name: str) -> Value:
        return self._ops.linear(x, *self._pair(name))

    def _norm(self, x: Value, name: str) -> Value:
        return self._ops.norm(x, *self._pair(name))

    def _pair(self, name: str) -> tuple[Any, Any]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
