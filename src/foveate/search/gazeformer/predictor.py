"""Gazeformer as a predictor."""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
import xxhash

from foveate.errors import InputError
from foveate.frames import Mapping
from foveate.scanpath import Floats
from foveate.search.gazeformer import roberta
from foveate.search.gazeformer.design import FRAME, start_codes
from foveate.search.gazeformer.model import PRECOMPUTED, RANDOM, GazeformerModel
from foveate.search.gazeformer.precomputed import Precomputed
from foveate.search.gazeformer.resnet import ResNet
from foveate.search.gazeformer.search import GazeformerSearch
from foveate.search.model_file import weights_checksum
from foveate.search.pictures import Picture
from foveate.search.predictor import REMEMBERED_TARGETS, Predictor
from foveate.search.request import Condition
from foveate.search.runtimes import GPU_BATCH, require_torch_device


class Runner(Protocol):
    def encode(self, features: Floats) -> Any: ...
    def decode(self, image: Any, target: Floats, start: Floats) -> dict[str, Floats]: ...


class GazeformerPredictor(Predictor):
    """It has no input for the condition, and so takes any."""

    def __init__(self, model: GazeformerModel, torch_device: str | None = None) -> None:
        checksum = weights_checksum(model.weights | model.targets)
        super().__init__(
            f"gazeformer {checksum} {model.design.attention_heads} {model.features} {torch_device}",
            GPU_BATCH if torch_device else 1,
        )
        self._design = model.design
        self._precomputed = Precomputed(model) if model.image_encoder == PRECOMPUTED else None
        self._runner = _runner(model, torch_device)
        self._embed: Callable[[str], Floats]
        self._features: Callable[[Sequence[Picture]], Floats]
        if self._precomputed:
            features, self._embed = self._precomputed.features, self._precomputed.embed
            self._features = lambda pictures: np.stack(list(map(features, pictures)))
        else:
            resnet = ResNet(torch_device)
            self._features = lambda pictures: resnet.features([picture.pixels for picture in pictures])
            embed = roberta.random_embedding if model.target_encoder == RANDOM else roberta.Roberta().embed
            self._embed = lru_cache(REMEMBERED_TARGETS)(embed)

    def check(self, picture: Picture) -> None:
        if self._precomputed:
            self._precomputed.features(picture)

    def _identify(self, picture: Picture) -> Hashable:
        # Precomputed features go by a picture's name, whatever its pixels.
        return super()._identify(picture), picture.path if self._precomputed else None

    def _remember(self, phrase: str) -> None:
        self._embed(phrase)

    def _encode_all(self, pictures: Sequence[Picture]) -> list[tuple[Any, Mapping]]:
        images = self._runner.encode(self._features(pictures)) if pictures else []
        mappings = (Mapping.fitting((picture.width, picture.height), FRAME) for picture in pictures)
        return [(image[None], mapping) for image, mapping in zip(images, mappings, strict=True)]

    def _search(
        self, encoding: tuple[Any, Mapping], phrase: str, condition: Condition, start: Floats
    ) -> GazeformerSearch:
        if not phrase:
            raise InputError("no target given: a Gazeformer only searches; name what is searched for")
        image, mapping = encoding
        # Rounding keeps the centre from falling a hair short of its pixel.
        code = start_codes(mapping.points(start[None]).round(6), self._design)
        outputs = self._runner.decode(image, self._embed(phrase)[None, None], code)
        salt = xxhash.xxh3_64_intdigest(np.concatenate(list(outputs.values()), axis=1).tobytes())
        return GazeformerSearch(outputs, mapping, salt)


def _runner(model: GazeformerModel, torch_device: str | None) -> Runner:
    if torch_device:
        require_torch_device(torch_device)
        from foveate.search.gazeformer.torch_operations import TorchRunner

        return TorchRunner(model.design, model.weights, torch_device)

    from foveate.search.gazeformer.onnx_operations import OnnxRunner

    return OnnxRunner(model.design, model.weights)
