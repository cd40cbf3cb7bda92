"""The two ways to run OWL-ViT: int8 on ONNX Runtime, and float32 on PyTorch."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from foveate.scanpath import Floats
from foveate.search.grounded import owlvit
from foveate.search.runtimes import onnx_session, require_torch_device


class PatchOutputs(NamedTuple):
    """One row per patch."""

    embeddings: Floats
    shift: Floats
    scale: Floats
    box_offsets: Floats


class Backend(Protocol):
    name: str

    def see(self, pixels: NDArray[np.uint8]) -> PatchOutputs:
        """From RGB of a whole number of patches."""

    def read(self, ids: NDArray[np.int64]) -> Floats:
        """From rows of token ids, an embedding for each position."""


class OnnxBackend:
    name = "int8"

    def __init__(self, folder: Path) -> None:
        self._vision, self._text = (onnx_session(folder / name) for name in ("vision.onnx", "text.onnx"))

    def see(self, pixels: NDArray[np.uint8]) -> PatchOutputs:
        rows, columns = pixels.shape[0] // owlvit.PATCH, pixels.shape[1] // owlvit.PATCH
        patches = pixels.reshape(rows, owlvit.PATCH, columns, -1).swapaxes(1, 2).reshape(rows, columns, -1)
        return PatchOutputs(*self._vision.run(None, {"patches": patches}))

    def read(self, ids: NDArray[np.int64]) -> Floats:
        embeddings: Floats = self._text.run(None, {"ids": ids})[0]
        return embeddings


class TorchBackend:
    """The published model as it is: the GPU path, and the reference for the int8 one."""

    name = "float32"

    def __init__(self, device: str) -> None:
        require_torch_device(device)
        from transformers import OwlViTForObjectDetection

        model: Any = OwlViTForObjectDetection.from_pretrained(owlvit.RELEASE.download())
        self._model = model.to(device).eval().requires_grad_(False)
        self._device = device

    def see(self, pixels: NDArray[np.uint8]) -> PatchOutputs:
        import torch

        normalised = ((pixels / 255 - owlvit.PIXEL_MEAN) / owlvit.PIXEL_STD).transpose(2, 0, 1)[None]
        batch = torch.tensor(normalised, dtype=torch.float32, device=self._device)
        x = self._model.image_embedder(batch, interpolate_pos_encoding=True)[0].flatten(0, 2)
        head = self._model.class_head
        outputs = (
            head.dense0(x),
            head.logit_shift(x),
            head.elu(head.logit_scale(x)) + 1,
            self._model.box_head(x),
        )
        return PatchOutputs(*(output.cpu().numpy() for output in outputs))

    def read(self, ids: NDArray[np.int64]) -> Floats:
        import torch

        towers = self._model.owlvit
        hidden = towers.text_model(input_ids=torch.tensor(ids, device=self._device)).last_hidden_state
        embeddings: Floats = towers.text_projection(hidden).cpu().numpy()
        return embeddings
