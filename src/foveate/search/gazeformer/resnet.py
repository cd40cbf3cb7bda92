"""The frozen image encoder: ResNet-50's last feature map of a picture at 1024x640."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from foveate.errors import require_extra
from foveate.scanpath import Floats
from foveate.search.cache import cached_folder
from foveate.search.hub import Release
from foveate.search.runtimes import GPU_BATCH, OnnxSession, autocast, require_torch_device

RELEASE = Release(
    "microsoft/resnet-50",
    "34c2154c194f829b11125337b98c8f5f9965ff19",
    102,
    {
        "config.json": "a1be0f56d516d0b55f9844ce0fbfe5fb359195cba6c6c102d41ae6c202c84d5e",
        "model.safetensors": "9c6061af1f450bb0847e529fd742aa5066017be379c71bbf5546b198e5b13a1e",
    },
)
NAME = f"resnet-{RELEASE.revision[:8]}-v1"
INPUT = (1024, 640)
PIXEL_MEAN, PIXEL_STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None]
BLOCKS = (3, 4, 6, 3)


class ResNet:
    """On ONNX Runtime, or on the PyTorch device named. It is loaded when it is first needed."""

    def __init__(self, torch_device: str | None = None) -> None:
        self._torch_device, self.batch_size = torch_device, GPU_BATCH if torch_device else 1
        self._loading = threading.Lock()
        if torch_device:
            require_extra("cuda", "transformers")
            require_torch_device(torch_device)

    def features(self, pictures: Sequence[Image.Image]) -> Floats:
        """640 rows of 2,048 for each. Another shape is padded with black, as the training images were."""
        padded = np.stack(
            [np.asarray(ImageOps.pad(each, INPUT, Image.Resampling.BILINEAR)) for each in pictures]
        )
        with self._loading:
            run = self._run
        maps = run(
            (padded.transpose(0, 3, 1, 2).astype(np.float32, order="C") / 255 - PIXEL_MEAN) / PIXEL_STD
        )
        return np.ascontiguousarray(maps.reshape(*maps.shape[:2], -1).swapaxes(1, 2))

    @cached_property
    def _run(self) -> Callable[[Floats], Floats]:
        if device := self._torch_device:
            import torch
            from transformers import ResNetForImageClassification

            whole: Any = ResNetForImageClassification.from_pretrained(RELEASE.download())
            model = whole.resnet.to(device).eval().requires_grad_(False)

            def run(batch: Floats) -> Any:
                with autocast(device):
                    return model(torch.tensor(batch, device=device))[0].float().cpu().numpy()

            return run
        session = OnnxSession(cached_folder(NAME, _export) / "resnet.onnx", optimise=True)
        return lambda batch: np.concatenate([session.run(pixels=each[None])[0] for each in batch])


def _export(folder: Path) -> None:
    from safetensors.numpy import load_file

    from foveate.search.onnx_graph import Graph

    weights, graph = load_file(RELEASE.download() / "model.safetensors"), Graph()

    def convolve(x: str, name: str, stride: int = 1) -> str:
        """With its batch norm folded in."""
        kernel = weights[f"resnet.{name}.convolution.weight"]
        gain, offset, mean, variance = (
            weights[f"resnet.{name}.normalization.{part}"]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + 1e-5)
        shape = {"strides": [stride] * 2, "pads": [kernel.shape[-1] // 2] * 4}
        return graph.op("Conv", x, kernel * scale[:, None, None, None], offset - mean * scale, **shape)

    x = graph.input("pixels", np.float32, [1, 3, *INPUT[::-1]])
    x = graph.op("Relu", convolve(x, "embedder.embedder", 2))
    x = graph.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, blocks in enumerate(BLOCKS):
        for block in range(blocks):
            name, stride = f"encoder.stages.{stage}.layers.{block}", 2 if stage and not block else 1
            y = graph.op("Relu", convolve(x, f"{name}.layer.0"))
            y = graph.op("Relu", convolve(y, f"{name}.layer.1", stride))
            shortcut = x if block else convolve(x, f"{name}.shortcut", stride)
            x = graph.op("Relu", graph.op("Add", convolve(y, f"{name}.layer.2"), shortcut))
    graph.save(folder / "resnet.onnx", x)
