"""The typical search: the one that agrees best with many simulated ones."""

from collections.abc import Sequence

import numpy as np

from foveate.scanpath import Floats

# Fixations about this far apart count as looks at one thing, and at one spot of it.
THING_DEGREES, SPOT_DEGREES = 4.0, 2.0
FAR_AWAY = 1000


def consensus(searches: Sequence[Floats]) -> Floats:
    """From searches with one start, each as rows of x, y (degrees) and duration."""
    lengths = np.array([len(search) for search in searches])
    crowd = np.full((lengths.max(), len(searches), 3), FAR_AWAY, np.float32)
    for index, search in enumerate(searches):
        crowd[: len(search), index] = search

    agreement = _agreement(crowd, lengths)
    last, winner = np.indices(agreement.shape)
    # Agreement favours stopping early, but a path that most people outlast is not typical.
    agreement[last + 1 < max(np.sort(lengths)[len(lengths) // 3], 2)] = 0
    agreement[last >= lengths[winner]] = -1
    best_last, best = np.unravel_index(agreement.argmax(), agreement.shape)
    return _settle(crowd[: best_last + 1, best], crowd)


def _closeness(a: Floats, b: Floats, degrees: float) -> Floats:
    dx, dy = (a[..., axis] / degrees - b[..., axis] / degrees for axis in (0, 1))
    closeness: Floats = np.exp(np.minimum(dx * dx + dy * dy, 60) * -0.5)
    return closeness


def _agreement(crowd: Floats, lengths: Floats) -> Floats:
    """For each beginning of each search, its mean sequence score against the crowd, with soft matches."""
    common = np.zeros((len(crowd) + 1, len(lengths), len(lengths)), np.float32)
    scores = []
    for count, fixations in enumerate(crowd, start=1):
        matched = common[:-1] + _closeness(fixations[None, :, None], crowd[:, None], THING_DEGREES)
        for step, row in enumerate(np.maximum(common[1:], matched)):
            np.maximum(row, common[step], out=common[step + 1])
        scores.append((common[-1] / np.maximum(count, lengths)).mean(axis=1))
    return np.array(scores)


def _settle(path: Floats, crowd: Floats) -> Floats:
    """Take out the winner's own scatter: move each fixation to the crowd's nearest peak at that step."""
    crowd = crowd[: len(path)]
    for _ in range(2):
        weights = _closeness(path[:, None], crowd, SPOT_DEGREES)[..., None]
        path = (weights * crowd).sum(axis=1) / weights.sum(axis=1)
    return path
