"""Loading and training search models."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from foveate.errors import InputError, excerpt, require_extra
from foveate.files import check_output
from foveate.progress import Track, untracked
from foveate.search.grounded.detector import Detector
from foveate.search.grounded.model import FILE_NAME, SHIPPED, GroundedModel
from foveate.search.grounded.predictor import GroundedPredictor
from foveate.search.predictor import Predictor
from foveate.search.request import MAX_SEED, Device, one_of, whole_number

MAX_EPOCHS = 10_000


def load_predictor(model: str | os.PathLike[str] | None = None, *, device: Device = "auto") -> Predictor:
    """The shipped model, or the one that `foveate train` wrote to the folder `model`.

    The first call on a machine downloads and converts the detector. "auto" is the CPU, which answers
    before PyTorch could have started; "cuda" runs the detector in float32 on a GPU.
    """
    on_gpu = one_of("device", device, get_args(Device)) == "cuda"
    weights = GroundedModel.load(SHIPPED if model is None else Path(model))
    return GroundedPredictor(weights, Detector("cuda" if on_gpu else None))


def train(
    human: Sequence[str | os.PathLike[str]],
    images: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    architecture: str = "grounded",
    epochs: int | None = None,
    seed: int = 0,
    track: Track = untracked,
) -> dict[str, int]:
    """Fit a model to every scanpath in `human` whose image is in `images`, and save it in `out`.

    Returns how many images, trials and scanpaths it learnt from, with the epochs and the seed.
    """
    from foveate.search.datasets import trials_with_images
    from foveate.search.grounded.examples import make_examples

    if architecture.lower() != "grounded":
        raise InputError(f"architecture {excerpt(architecture)}: is not in this release; use grounded")
    whole_number("seed", seed, 0, MAX_SEED)
    if epochs is not None:
        whole_number("epochs", epochs, 1, MAX_EPOCHS)
    require_extra("train", "torch")
    check_output(Path(out, FILE_NAME))
    trials = trials_with_images(map(Path, human), Path(images))
    examples = make_examples(trials, Detector(), track)

    from foveate.search.grounded.training import fit

    model = fit(examples, epochs, seed, track)
    model.save(Path(out))
    return model.training
