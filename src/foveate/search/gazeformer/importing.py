"""A checkpoint in the authors' layout -> a Foveate model."""

import argparse
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from foveate.errors import InputError, excerpt, require_extra
from foveate.files import check_output
from foveate.scanpath import Floats
from foveate.search.gazeformer.design import COLUMNS, PATCH, ROWS, Design
from foveate.search.gazeformer.model import PRECOMPUTED, GazeformerModel
from foveate.search.gazeformer.pickles import load_pickled_dict, load_torch_file
from foveate.search.gazeformer.precomputed import MAX_MEGABYTES, feature_files, read_features
from foveate.search.model_file import FILE_NAME
from foveate.search.targets import normalise_target

MAX_CHECKPOINT_MEGABYTES = 4000
GRID_ARGUMENTS = {"im_w": COLUMNS, "im_h": ROWS, "patch_size": PATCH}


def import_gazeformer(
    checkpoint: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    features: str | os.PathLike[str] | None = None,
    embeddings: str | os.PathLike[str] | None = None,
    heads: int | None = None,
) -> dict[str, Any]:
    """Convert the authors' checkpoint, for use with their `features` folder and `embeddings` file.

    `heads` is needed only if the checkpoint does not say. Returns the model's sizes and targets.
    """
    require_extra("train", "torch")
    path = Path(checkpoint)
    if (features is None) != (embeddings is None):
        raise InputError(
            f"{path}: runs with the authors' encoders for both images and targets, and never with Foveate's; "
            "give both --features and --embeddings"
        )
    check_output(Path(out, FILE_NAME), [path])
    weights, arguments = _read_checkpoint(path)
    design = _design(path, weights, arguments, heads)
    targets, folder, images = {}, None, 0
    if features is not None and embeddings is not None:
        targets, files = _read_targets(Path(embeddings), design), feature_files(Path(features))
        read_features(next(iter(files.values())), design)
        folder, images = str(Path(features).resolve()), len(files)
    GazeformerModel(design, weights, PRECOMPUTED, PRECOMPUTED, {}, targets, folder).save(Path(out))
    return asdict(design) | {"targets": sorted(targets), "images": images}


def _read_checkpoint(path: Path) -> tuple[dict[str, Floats], Mapping[str, Any]]:
    import torch

    content = load_torch_file(path, MAX_CHECKPOINT_MEGABYTES)
    state = content.get("model", content) if isinstance(content, dict) else None
    if not isinstance(state, dict) or not all(isinstance(value, torch.Tensor) for value in state.values()):
        raise InputError(f"{path}: has no entry 'model' with a state dict; give a Gazeformer checkpoint")
    if not all(tensor.isfinite().all() for tensor in state.values()):
        raise InputError(f"{path}: has weights that are not finite; give an earlier checkpoint")
    # Training on several GPUs puts "module." before every name.
    weights = {str(name).removeprefix("module."): w.detach().float().numpy() for name, w in state.items()}
    arguments = content.get("args")
    arguments = vars(arguments) if isinstance(arguments, argparse.Namespace) else arguments
    return weights, arguments if isinstance(arguments, dict) else {}


def _design(
    path: Path, weights: dict[str, Floats], arguments: Mapping[str, Any], heads: int | None
) -> Design:
    stored = arguments.get("nhead", heads)
    if not isinstance(stored, int):
        raise InputError(f"{path}: its args do not give nhead; say how many attention heads with --heads")
    if heads not in (None, stored):
        raise InputError(f"{path}: was trained with {stored} attention heads, not {heads}; leave out --heads")
    for name, value in GRID_ARGUMENTS.items():
        if arguments.get(name, value) != value:
            raise InputError(
                f"{path}: its {name} is {excerpt(arguments[name])}; only the paper's {value} is read"
            )
    try:
        return Design.of(weights, stored)
    except (KeyError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: {cause}; give a checkpoint in the Gazeformer authors' layout") from None


def _read_targets(path: Path, design: Design) -> dict[str, Floats]:
    targets = {}
    for name, vector in load_pickled_dict(path, MAX_MEGABYTES).items():
        usable = isinstance(vector, np.ndarray) and vector.dtype.kind == "f" and np.isfinite(vector).all()
        if not usable or vector.size != design.target_features:
            raise InputError(
                f"{path}: {excerpt(name)} is no vector of {design.target_features} numbers, so these weights "
                "were not trained on it; give the embeddings that came with them"
            )
        targets[normalise_target(name)] = vector.astype(np.float32).ravel()
    if not targets:
        raise InputError(f"{path}: holds no target; give the authors' embeddings.npy")
    return targets
