"""The network as two int8 ONNX graphs, and its tokenizer."""

from pathlib import Path

import numpy as np
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

from foveate.scanpath import Floats
from foveate.search.grounded.network import owlvit
from foveate.search.grounded.network.towers import Activation, Towers
from foveate.search.grounded.network.weights import Weights
from foveate.search.onnx_graph import RUNTIME_DOMAIN, Graph

# The rest stays float32: the class head is little work, and in int8 it adds most to the error.
QUANTISED = ("patches", "qkv", "mix", "widen", "narrow")


def export(weights: Weights, folder: Path) -> None:
    graph = Graph()
    patches = graph.input("patches", np.uint8, [1, "rows", "columns", 3 * owlvit.PATCH**2])
    graph.save(folder / "vision.onnx", *OnnxTowers(weights, graph, "vision").see(patches))
    graph = Graph()
    ids = graph.input("ids", np.int64, ["phrases", "tokens"])
    graph.save(folder / "text.onnx", OnnxTowers(weights, graph, "text").read(ids))
    make_tokenizer().save(str(folder / "tokenizer.json"), pretty=False)


def make_tokenizer() -> Tokenizer:
    """CLIP's byte pairs. It knows no special tokens, so a target that spells one stays text."""
    release = owlvit.RELEASE.download()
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


class OnnxTowers(Towers):
    """Writes one `tower` into `graph`; that for vision takes one picture at a time."""

    def __init__(self, weights: Weights, graph: Graph, tower: str) -> None:
        super().__init__(weights)
        self._graph, self._op = graph, graph.op
        self._width = weights[f"{tower}.last_norm.bias"].size

    def _patch_tokens(self, patches: str) -> tuple[str, str]:
        op, grid = self._op, self._weights["vision.positions"]
        rows, columns = (op("Shape", patches, start=axis, end=axis + 1) for axis in (1, 2))
        positions = op("MatMul", self._cubic_weights(rows), grid.reshape(owlvit.NATIVE_GRID, -1))
        positions = op("Reshape", positions, [-1, owlvit.NATIVE_GRID, self._width])
        positions = op("MatMul", self._cubic_weights(columns), positions)
        x = op("Add", self._linear(self._graph.to_float(patches), "vision.patches"), positions)
        places = op("Range", np.array(0), op("Squeeze", op("Mul", rows, columns)), np.array(1))
        x = op("Concat", self._weights["vision.summary"], op("Reshape", x, [1, -1, self._width]), axis=1)
        return x, op("Reshape", places, [1, -1, 1])

    def _cubic_weights(self, length: str) -> str:
        """Bicubic resizing of one axis as a matrix; Resize on the codes themselves takes 20 ms."""
        size = self._op("Concat", length, [owlvit.NATIVE_GRID], axis=0)
        return self._op("Resize", np.eye(owlvit.NATIVE_GRID, dtype=np.float32), "", "", size, mode="cubic")

    def _word_tokens(self, ids: str) -> str:
        length = self._op("Shape", ids, start=1)
        positions = self._op("Slice", self._weights["text.positions"], [0], length, [0])
        return self._add(self._graph.int8_lookup(self._weights["text.words"], ids), positions)

    def _linear(self, x: str, name: str) -> str:
        graph = self._graph
        int8 = graph.blockwise_int8_linear if name.startswith("text") else graph.int8_linear
        linear = int8 if name.endswith(QUANTISED) else graph.linear
        return linear(x, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])

    def _norm(self, x: str, name: str | None = None) -> str:
        if name:
            return self._op(
                "LayerNormalization", x, *(self._weights[f"{name}.{p}"] for p in ("weight", "bias"))
            )
        return self._op("LayerNormalization", x, np.ones(self._width, np.float32))

    def _attend(self, qkv: str, heads: int, causal: bool) -> str:
        parts = self._graph.split(qkv, 3)
        return self._op("Attention", *parts, q_num_heads=heads, kv_num_heads=heads, is_causal=causal)

    def _activate(self, x: str, kind: Activation) -> str:
        if kind == "QuickGelu":
            return self._op(kind, x, alpha=owlvit.QUICK_GELU, domain=RUNTIME_DOMAIN)
        return (
            self._op("Gelu", x) if kind == "Gelu" else self._add(self._op("Elu", x), np.ones(1, np.float32))
        )

    def _add(self, a: str, b: str | Floats) -> str:
        return self._op("Add", a, b)

    def _multiply(self, a: str, b: str) -> str:
        return self._op("Mul", a, b)

    def _part(self, x: str) -> tuple[str, str]:
        return self._op("Slice", x, [0], [1], [1]), self._op("Slice", x, [1], [2**31], [1])

    def _join(self, first: str, rest: str) -> str:
        return self._op("Concat", first, rest, axis=1)

    def _best(self, scores: str, count: int) -> str:
        results = [f"{scores}_best", f"{scores}_order"]
        self._graph.node("TopK", [self._op("Reshape", scores, [-1]), self._graph.named([count])], results)
        return results[1]

    def _take(self, x: str, order: str) -> str:
        return self._op("Gather", x, order, axis=1)
