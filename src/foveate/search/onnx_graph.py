"""Writing ONNX graphs with int8 weights from plain arrays, so that no export needs PyTorch."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from foveate.scanpath import Floats

RUNTIME_DOMAIN = "com.microsoft"
# Without VNNI, x86 adds pairs of uint8 x int8 products in 16 bits: 2 * 255 * 63 cannot overflow.
SAFE_INT8 = 63
BLOCK = 128


class Graph:
    """Each method adds nodes and returns the name of their result."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, dtype: type[np.generic], shape: list[int | str]) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def op(self, kind: str, *inputs: str | NDArray[Any] | list[int], **attributes: Any) -> str:
        names = [item if isinstance(item, str) else self.named(item) for item in inputs]
        result = f"{kind}_{len(self._nodes)}"
        self.node(kind, names, [result], **attributes)
        return result

    def node(self, kind: str, inputs: list[str], results: list[str], **attributes: Any) -> None:
        self._nodes.append(helper.make_node(kind, inputs, results, **attributes))

    def to_float(self, x: str) -> str:
        return self.op("Cast", x, to=onnx.TensorProto.FLOAT)

    def split(self, x: str, parts: int) -> list[str]:
        results = [f"{x}_part{index}" for index in range(parts)]
        self.node("Split", [x], results, axis=-1, num_outputs=parts)
        return results

    def linear(self, x: str, weight: Floats, bias: Floats) -> str:
        return self.op("Add", self.op("MatMul", x, weight.T), bias)

    def int8_linear(self, x: str, weight: Floats, bias: Floats) -> str:
        """The fastest kind: one scale for all the activations."""
        levels, scale = quantise(weight, SAFE_INT8)
        return self.op("DynamicQuantizeMatMul", x, levels.T, scale, "", bias, domain=RUNTIME_DOMAIN)

    def blockwise_int8_linear(self, x: str, weight: Floats, bias: Floats) -> str:
        """Slower, but one token's outliers cost the other tokens no precision."""
        outputs, inputs = weight.shape
        levels, scale = quantise(weight.reshape(outputs, -1, BLOCK), 127)
        unsigned = (levels.astype(np.int16) + 128).astype(np.uint8)
        settings = {"K": inputs, "N": outputs, "bits": 8, "block_size": BLOCK, "accuracy_level": 4}
        return self.op("MatMulNBits", x, unsigned, scale, "", "", bias, domain=RUNTIME_DOMAIN, **settings)

    def int8_lookup(self, table: Floats, ids: str) -> str:
        levels, scale = quantise(table, 127)
        rows = self.to_float(self.op("Gather", levels, ids))
        return self.op("Mul", rows, self.op("Gather", scale[:, None], ids))

    def save(self, path: Path, *outputs: str) -> None:
        """Weights go in a file of their own, which the runtime maps in place of parsing it."""
        weights = path.with_suffix(".weights")
        onnx.save(self._model(outputs), path, save_as_external_data=True, location=weights.name)
        weights.chmod(path.stat().st_mode)  # onnx makes it private, which breaks a shared cache

    def serialise(self, *outputs: str) -> bytes:
        return bytes(self._model(outputs).SerializeToString())

    def _model(self, outputs: tuple[str, ...]) -> onnx.ModelProto:
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        return helper.make_model(
            helper.make_graph(self._nodes, "foveate", self._inputs, results, self._constants),
            opset_imports=[helper.make_opsetid("", 23), helper.make_opsetid(RUNTIME_DOMAIN, 1)],
            ir_version=11,
        )

    def named(self, value: NDArray[Any] | list[int]) -> str:
        array = np.array(value, dtype=np.int64) if isinstance(value, list) else value
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(array, order="C"), name))
        return name


def quantise(weight: Floats, largest: int) -> tuple[NDArray[np.int8], Floats]:
    """Integer levels, and the scale of each run along the last axis."""
    scale = np.maximum(np.abs(weight).max(axis=-1), np.float32(1e-12)) / np.float32(largest)
    return np.rint(weight / scale[..., None]).astype(np.int8), scale
