"""The two ways to run the network: int8 on ONNX Runtime, and floats on PyTorch."""

from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from foveate.scanpath import Floats
from foveate.search.grounded.network.towers import PatchOutputs
from foveate.search.grounded.network.weights import Weights
from foveate.search.runtimes import GPU_BATCH, HALF_PRECISION, OnnxSession


class Backend(Protocol):
    name: str
    batch_size: int

    def see(self, patches: NDArray[np.uint8]) -> list[PatchOutputs]:
        """For each picture of (pictures, rows, columns, a patch's values)."""

    def read(self, ids: NDArray[np.int64]) -> Floats:
        """From rows of token ids, an embedding for each position."""


class OnnxBackend:
    name, batch_size = "int8", 1

    def __init__(self, folder: Path) -> None:
        self._vision = OnnxSession(folder / "vision.onnx")
        self._text = OnnxSession(
            folder / "text.onnx", one_core=True
        )  # it runs beside the decoding of a picture

    def see(self, patches: NDArray[np.uint8]) -> list[PatchOutputs]:
        results = (self._vision.run(patches=picture[None]) for picture in patches)
        return [PatchOutputs._make(output[0] for output in outputs) for outputs in results]

    def read(self, ids: NDArray[np.int64]) -> Floats:
        embeddings: Floats = self._text.run(ids=ids)[0]
        return embeddings


class TorchBackend:
    batch_size = GPU_BATCH

    def __init__(self, weights: Weights, device: str) -> None:
        import torch

        from foveate.search.grounded.network.torch_towers import TorchTowers

        self.name, self._device = "float16" if device in HALF_PRECISION else "float32", device
        self._towers = TorchTowers(weights, device, getattr(torch, self.name))

    def see(self, patches: NDArray[np.uint8]) -> list[PatchOutputs]:
        import torch

        outputs = self._towers.see(torch.tensor(patches, device=self._device))
        return list(map(PatchOutputs._make, zip(*(each.cpu().numpy() for each in outputs), strict=True)))

    def read(self, ids: NDArray[np.int64]) -> Floats:
        import torch

        embeddings: Floats = self._towers.read(torch.tensor(ids, device=self._device)).cpu().numpy()
        return embeddings
