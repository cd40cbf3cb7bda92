"""Loading search models."""

import os
from pathlib import Path
from typing import get_args

from foveate.errors import one_of
from foveate.search.grounded.model import SHIPPED, GroundedModel
from foveate.search.model_file import ModelFile
from foveate.search.options import ARCHITECTURES
from foveate.search.predictor import Predictor
from foveate.search.request import Device


def load_predictor(model: str | os.PathLike[str] | None = None, *, device: Device = "auto") -> Predictor:
    """The shipped model, or the one that `foveate train` or `import-gazeformer` wrote to the folder `model`.

    The first call on a machine downloads and converts the model's encoders. "auto" is the CPU, which answers
    before PyTorch could have started; "cuda" runs the networks in float32 on a GPU.
    """
    torch_device = "cuda" if one_of("device", device, get_args(Device)) == "cuda" else None
    file = ModelFile.load(SHIPPED if model is None else Path(model))
    if file.field("architecture", *ARCHITECTURES) == "gazeformer":
        from foveate.search.gazeformer.model import GazeformerModel
        from foveate.search.gazeformer.predictor import GazeformerPredictor

        return GazeformerPredictor(GazeformerModel.read(file), torch_device)

    from foveate.search.grounded.detector import Detector
    from foveate.search.grounded.predictor import GroundedPredictor

    return GroundedPredictor(GroundedModel.read(file), Detector(torch_device))
