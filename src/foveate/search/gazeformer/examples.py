"""People's scanpaths -> the arrays that Gazeformer learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from foveate.frames import Mapping
from foveate.progress import Track
from foveate.scanpath import Floats, Mask
from foveate.search.datasets import Located
from foveate.search.feature_cache import cached_features
from foveate.search.gazeformer import resnet
from foveate.search.gazeformer.design import FRAME
from foveate.search.pictures import load_picture
from foveate.search.team import Team


@dataclass(frozen=True)
class Example:
    """One image with all its scanpaths, a trial after the other. `people` counts each trial's.

    `fixations` is scanpaths by steps by x, y (in `FRAME`) and duration; `valid` is false for padding.
    """

    features: Callable[[], Floats]
    targets: list[str]
    people: list[int]
    fixations: Floats
    valid: Mask


def make_examples(
    trials: Sequence[Located], steps: int, encoder: resnet.ResNet, track: Track, team: Team
) -> list[Example]:
    by_image: dict[str, list[Located]] = {}
    for located in trials:
        by_image.setdefault(located.checksum, []).append(located)
    own = [group[0] for group in by_image.values()][team.portion]
    for first in track(range(0, len(own), encoder.batch_size), "Encoding images"):
        _features(own[first : first + encoder.batch_size], encoder)
    team.wait()
    return [_example(group, steps, encoder) for group in by_image.values()]


def _example(group: list[Located], steps: int, encoder: resnet.ResNet) -> Example:
    mapping = Mapping.fitting(group[0].size, FRAME)
    scanpaths = [path.head(steps) for located in group for path in located.trial.scanpaths]
    fixations = np.zeros((len(scanpaths), steps, 3), np.float32)
    for rows, scanpath in zip(fixations, scanpaths, strict=True):
        rows[: len(scanpath)] = mapping.rows(scanpath.to_array())
    fixations[..., :2] = fixations[..., :2].clip(0, np.array(FRAME) - 1)
    return Example(
        lambda: _features(group[:1], encoder)[0],
        [located.trial.target for located in group],
        [len(located.trial.scanpaths) for located in group],
        fixations,
        np.arange(steps) < np.array([[len(scanpath)] for scanpath in scanpaths]),
    )


def _features(images: Sequence[Located], encoder: resnet.ResNet) -> list[Floats]:
    """Read from disk for each batch: those of all COCO-Search18 take 16 GB."""

    def compute(missing: Sequence[int]) -> list[dict[str, Floats]]:
        features = encoder.features([load_picture(images[index].path).pixels for index in missing])
        return [{"features": each} for each in features.astype(np.float16)]

    stored = cached_features(resnet.NAME, [located.checksum for located in images], compute)
    return [arrays["features"] for arrays in stored]
