"""People's scanpaths -> the arrays that Gazeformer learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from foveate.frames import Mapping
from foveate.progress import Track
from foveate.scanpath import Floats
from foveate.search.datasets import Located
from foveate.search.feature_cache import cached_features
from foveate.search.gazeformer import resnet
from foveate.search.gazeformer.design import FRAME
from foveate.search.pictures import load_picture


@dataclass(frozen=True)
class Example:
    """One image with all its scanpaths, a trial after the other. `people` counts each trial's.

    `fixations` is scanpaths by steps by x, y (in `FRAME`) and duration; `valid` is false for padding.
    """

    features: Callable[[], Floats]
    targets: list[str]
    people: list[int]
    fixations: Floats
    valid: NDArray[np.bool_]


def make_examples(
    trials: Sequence[Located], steps: int, encoder: resnet.ResNet, track: Track
) -> list[Example]:
    by_image: dict[str, list[Located]] = {}
    for located in trials:
        by_image.setdefault(located.checksum, []).append(located)
    return [_example(group, steps, encoder) for group in track(list(by_image.values()), "Encoding images")]


def _example(group: list[Located], steps: int, encoder: resnet.ResNet) -> Example:
    mapping = Mapping.fitting(group[0].size, FRAME)
    scanpaths = [path.head(steps) for located in group for path in located.trial.scanpaths]
    fixations = np.zeros((len(scanpaths), steps, 3), np.float32)
    for rows, scanpath in zip(fixations, scanpaths, strict=True):
        rows[: len(scanpath)] = mapping.rows(scanpath.to_array())
    fixations[..., :2] = fixations[..., :2].clip(0, np.array(FRAME) - 1)
    example = Example(
        partial(_features, group[0], encoder),
        [located.trial.target for located in group],
        [len(located.trial.scanpaths) for located in group],
        fixations,
        np.arange(steps) < np.array([[len(scanpath)] for scanpath in scanpaths]),
    )
    example.features()
    return example


def _features(located: Located, encoder: resnet.ResNet) -> Floats:
    """Read from disk for each batch: those of all COCO-Search18 take 16 GB."""

    def compute() -> dict[str, Floats]:
        return {"features": encoder.features(load_picture(located.path).pixels).astype(np.float16)}

    return cached_features(resnet.NAME, located.checksum, compute)["features"]
