"""The network's operations as nodes of an ONNX graph."""

from collections.abc import Mapping

import numpy as np

from foveate.scanpath import Floats
from foveate.search.gazeformer.design import PATCHES, Design
from foveate.search.gazeformer.network import Network
from foveate.search.onnx_graph import Graph
from foveate.search.runtimes import OnnxSession

AFTER_SOFTMAX = 3


class OnnxOperations(Graph):
    head = Graph.linear

    def constant(self, array: Floats) -> Floats:
        return array

    def add(self, a: str, b: str | Floats) -> str:
        return self.op("Add", a, b)

    def multiply(self, a: str, b: str | Floats) -> str:
        return self.op("Mul", a, b)

    def relu(self, x: str) -> str:
        return self.op("Relu", x)

    def dropout(self, x: str, rate: float) -> str:
        return x

    def norm(self, x: str, gain: Floats, offset: Floats) -> str:
        return self.op("LayerNormalization", x, gain, offset)

    def attend(self, queries: str, keys: str, values: str, heads: int, dropout: float) -> str:
        return self.op("Attention", queries, keys, values, q_num_heads=heads, kv_num_heads=heads)

    def attention_map(self, queries: str, keys: str, heads: int) -> str:
        settings = {"q_num_heads": heads, "kv_num_heads": heads, "qk_matmul_output_mode": AFTER_SOFTMAX}
        results = [f"{queries}_mixed", "", "", f"{queries}_weights"]
        self.node("Attention", [queries, keys, keys], results, **settings)
        return self.op("ReduceMean", results[-1], [1], keepdims=0)


class OnnxRunner:
    """float32, so that a published checkpoint gives its published outputs."""

    def __init__(self, design: Design, weights: Mapping[str, Floats]) -> None:
        graph = OnnxOperations()
        features = graph.input("features", np.float32, [1, PATCHES, design.image_features])
        self._encoder = OnnxSession(graph.serialise(Network(design, weights, graph).encode(features)))

        graph = OnnxOperations()
        outputs = Network(design, weights, graph).decode(
            graph.input("image", np.float32, [1, PATCHES, design.width]),
            graph.input("target", np.float32, [1, 1, design.target_features]),
            graph.input("start", np.float32, [1, 1, design.width]),
            with_map=True,
        )
        self._names = list(outputs)
        self._decoder = OnnxSession(graph.serialise(*outputs.values()))

    def encode(self, features: Floats) -> Floats:
        return np.concatenate([self._encoder.run(features=each[None])[0] for each in features])

    def decode(self, image: Floats, target: Floats, start: Floats) -> dict[str, Floats]:
        outputs = self._decoder.run(image=image, target=target, start=start)
        return {name: output[0] for name, output in zip(self._names, outputs, strict=True)}
