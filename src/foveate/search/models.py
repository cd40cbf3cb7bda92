"""Loading search models."""

import os
import threading
from functools import lru_cache
from pathlib import Path
from typing import cast, get_args

from foveate.errors import InputError, one_of
from foveate.search.grounded.model import SHIPPED, GroundedModel
from foveate.search.model_file import ModelFile
from foveate.search.options import ARCHITECTURES
from foveate.search.predictor import ModelAddress, Predictor
from foveate.search.request import Device

MODELS_PER_WORKER = 2
_LOADING = threading.Lock()


def load_predictor(model: str | os.PathLike[str] | None = None, *, device: Device = "auto") -> Predictor:
    """The shipped model, or the one that `foveate train` or `import-gazeformer` wrote to the folder `model`.

    The first call on a machine downloads and converts the model's encoders. "auto" is the CPU, which answers
    before PyTorch could have started; "cuda" runs the networks on a GPU.
    """
    return _load(*_read(model, device))


def model_address(model: str | os.PathLike[str] | None = None, device: str = "auto") -> ModelAddress:
    """Checks the model, and loads none of its encoders."""
    return _read(model, device)[0]


def load_once(address: ModelAddress) -> Predictor:
    """For a worker, whose threads and later tasks share the predictor."""
    with _LOADING:
        return _load_checked(address)


@lru_cache(MODELS_PER_WORKER)
def _load_checked(address: ModelAddress) -> Predictor:
    found, file = _read(address.folder, address.device)
    if found != address:
        raise InputError(f"{file.path}: has changed since the run began; run again")
    return _load(address, file)


def _read(model: str | os.PathLike[str] | None, device: str) -> tuple[ModelAddress, ModelFile]:
    known = cast(Device, one_of("device", device, get_args(Device)))
    folder = None if model is None else Path(model)
    file = ModelFile.load(folder or SHIPPED)
    return ModelAddress(folder and folder.absolute(), known, file.field("checksum")), file


def _load(address: ModelAddress, file: ModelFile) -> Predictor:
    predictor: Predictor
    torch_device = "cuda" if address.device == "cuda" else None
    if file.field("architecture", *ARCHITECTURES) == "gazeformer":
        from foveate.search.gazeformer.model import GazeformerModel
        from foveate.search.gazeformer.predictor import GazeformerPredictor

        predictor = GazeformerPredictor(GazeformerModel.read(file), torch_device)
    else:
        from foveate.search.grounded.detector import Detector
        from foveate.search.grounded.predictor import GroundedPredictor

        model = GroundedModel.read(file)
        predictor = GroundedPredictor(model, Detector(torch_device, slim=model.slim))
    predictor.address = address
    return predictor
