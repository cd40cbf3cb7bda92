"""OWL-ViT's published weights -> two int8 ONNX graphs and a tokenizer."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

from foveate.scanpath import Floats
from foveate.search.grounded import owlvit
from foveate.search.onnx_graph import RUNTIME_DOMAIN, Graph

LAYERS = 12
Linear = Callable[[str, Floats, Floats], str]


def export(release: Path, folder: Path) -> None:
    weights = load_file(release / "model.safetensors")
    _Tower(weights).save_vision(folder / "vision.onnx")
    _Tower(weights).save_text(folder / "text.onnx")
    _tokenizer(release).save(str(folder / "tokenizer.json"), pretty=False)


def _tokenizer(release: Path) -> Tokenizer:
    """CLIP's byte pairs. It knows no special tokens, so a target that spells one stays text."""
    pairs = models.BPE.from_file(
        str(release / "vocab.json"), str(release / "merges.txt"), end_of_word_suffix="</w>"
    )
    words = Regex(r"'(?:s|t|re|ve|m|ll|d)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+")
    tokenizer = Tokenizer(pairs)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(words, behavior="removed", invert=True),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    return tokenizer


class _Tower(Graph):
    def __init__(self, weights: dict[str, Floats]) -> None:
        super().__init__()
        self._weights = weights

    def save_vision(self, path: Path) -> None:
        """Patches of raw RGB -> per patch: class embedding, logit shift, logit scale, box offsets."""
        name = "owlvit.vision_model"
        x = self._norm(self._patch_tokens(f"{name}.embeddings"), f"{name}.pre_layernorm")
        x = self._encoder(x, f"{name}.encoder", self.int8_linear, heads=12, causal=False)
        x = self._norm(x, f"{name}.post_layernorm")
        summary, patches = self.op("Slice", x, [0], [1], [1]), self.op("Slice", x, [1], [2**31], [1])
        x = self._norm(self.op("Squeeze", self.op("Mul", patches, summary), [0]), "layer_norm")
        # The class head stays float32: it is 1% of the work, and in int8 it adds most to the error.
        scores = [
            self.linear(x, *self._pair(f"class_head.{part}"))
            for part in ("dense0", "logit_shift", "logit_scale")
        ]
        scores[2] = self.op("Add", self.op("Elu", scores[2]), np.ones(1, np.float32))
        for part in ("dense0", "dense1"):
            x = self.op("Gelu", self.linear(x, *self._pair(f"box_head.{part}")))
        self.save(path, *scores, self.linear(x, *self._pair("box_head.dense2")))

    def save_text(self, path: Path) -> None:
        """Rows of token ids -> an embedding at every position; a phrase's is that of its end token."""
        name = "owlvit.text_model"
        ids = self.input("ids", np.int64, ["phrases", "tokens"])
        x = self.int8_lookup(self._weights[f"{name}.embeddings.token_embedding.weight"], ids)
        positions = self._weights[f"{name}.embeddings.position_embedding.weight"]
        x = self.op("Add", x, self.op("Slice", positions, [0], self.op("Shape", ids, start=1), [0]))
        x = self._encoder(x, f"{name}.encoder", self.blockwise_int8_linear, heads=8, causal=True)
        x = self._norm(x, f"{name}.final_layer_norm")
        self.save(path, self.op("MatMul", x, self._weights["owlvit.text_projection.weight"].T))

    def _patch_tokens(self, name: str) -> str:
        patches = self.input("patches", np.uint8, ["rows", "columns", 3 * owlvit.PATCH**2])
        # With the colour normalisation folded into the weights, the pixels are exact as int8 input.
        kernel = self._weights[f"{name}.patch_embedding.weight"].transpose(0, 2, 3, 1)
        kernel = np.divide(kernel, owlvit.PIXEL_STD, dtype=np.float32)
        bias = -(kernel * np.array(owlvit.PIXEL_MEAN, np.float32)).sum(axis=(1, 2, 3))
        width = len(kernel)
        x = self.int8_linear(self.to_float(patches), kernel.reshape(width, -1) / 255, bias)
        positions = self._weights[f"{name}.position_embedding.weight"]
        grid = positions[1:].reshape(owlvit.NATIVE_GRID, -1)
        rows = self.op("MatMul", self._cubic_weights(self.op("Shape", patches, end=1)), grid)
        rows = self.op("Reshape", rows, [-1, owlvit.NATIVE_GRID, width])
        resized = self.op("MatMul", self._cubic_weights(self.op("Shape", patches, start=1, end=2)), rows)
        x = self.op("Reshape", self.op("Add", x, resized), [1, -1, width])
        summary = self._weights[f"{name}.class_embedding"] + positions[0]
        return self.op("Concat", summary[None, None], x, axis=1)

    def _cubic_weights(self, length: str) -> str:
        """Bicubic resizing of one axis as a matrix; Resize on the codes themselves takes 20 ms."""
        size = self.op("Concat", length, [owlvit.NATIVE_GRID], axis=0)
        return self.op("Resize", np.eye(owlvit.NATIVE_GRID, dtype=np.float32), "", "", size, mode="cubic")

    def _encoder(self, x: str, name: str, linear: Linear, heads: int, causal: bool) -> str:
        for index in range(LAYERS):
            layer = f"{name}.layers.{index}"
            projections = [f"{layer}.self_attn.{part}_proj" for part in "qkv"]
            y = self._norm_then_linear(x, f"{layer}.layer_norm1", projections, linear)
            y = self.op(
                "Attention", *self.split(y, 3), q_num_heads=heads, kv_num_heads=heads, is_causal=causal
            )
            x = self.op("Add", x, linear(y, *self._pair(f"{layer}.self_attn.out_proj")))
            y = self._norm_then_linear(x, f"{layer}.layer_norm2", [f"{layer}.mlp.fc1"], linear)
            y = self.op("QuickGelu", y, alpha=1.702, domain=RUNTIME_DOMAIN)
            x = self.op("Add", x, linear(y, *self._pair(f"{layer}.mlp.fc2")))
        return x

    def _norm_then_linear(self, x: str, norm: str, projections: list[str], linear: Linear) -> str:
        """The norm's gain moves into the weights, which leaves evener activations to quantise."""
        gain, offset = self._pair(norm)
        weight, bias = (np.concatenate(parts) for parts in zip(*map(self._pair, projections), strict=True))
        x = self.op("LayerNormalization", x, np.ones_like(gain))
        return linear(x, weight * gain, bias + (weight * offset).sum(axis=1))

    def _norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self._pair(name))

    def _pair(self, name: str) -> tuple[Floats, Floats]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
