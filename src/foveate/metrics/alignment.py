"""MultiMatch (Dewhurst et al., 2012) without simplification, for many pairs at once."""

from collections.abc import Sequence

import numpy as np

from foveate.errors import InputError
from foveate.metrics.stack import Stack
from foveate.scanpath import Floats, Indices, Mask, Scanpath

DIMENSIONS = ("shape", "direction", "length", "position", "duration")
# Gazeformer's authors fill scanpaths up to three fixations with (1, 1, 1 ms), in their 512x320 frame.
PADDED_LENGTH, PADDING_FRAME = 3, (512, 320)
CELLS_AT_ONCE = 150_000


def multimatch(a: Scanpath, b: Scanpath, frame: Sequence[int], *, padded: bool = False) -> dict[str, float]:
    """Five similarities from 0 to 1, for scanpaths in a frame of (width, height) pixels.

    `padded` reproduces the artefact in Gazeformer's tables; without it, each scanpath needs a saccade.
    """
    if min(len(a), len(b)) < (1 if padded else 2):
        raise InputError("scanpath: has no saccade for MultiMatch to compare; give two fixations or more")
    stack, frames = Stack.of([a, b], max(len(a), len(b), PADDED_LENGTH)), np.array([frame] * 2)
    stack = pad_short(stack, frames) if padded else stack
    return dict(zip(DIMENSIONS, multimatch_pairs(stack, frames, np.array([[0, 1]]))[0].tolist(), strict=True))


def pad_short(stack: Stack, frames: Floats) -> Stack:
    filler = np.column_stack([frames / PADDING_FRAME, np.ones(len(frames))])
    rows = np.where(stack.made[..., None], stack.rows, filler[:, None])
    return Stack(rows, stack.lengths.clip(min=PADDED_LENGTH))


def multimatch_pairs(stack: Stack, frames: Floats, pairs: Indices) -> Floats:
    """A row of `DIMENSIONS` for each pair of indices; NaN where a scanpath has no saccade.

    `frames` has each scanpath's width and height.
    """
    saccades = _Saccades(stack)
    counts = stack.lengths[pairs] - 1
    scores = np.full((len(pairs), len(DIMENSIONS)), np.nan)
    # Pairs of one shape need no padding, and most shapes are small.
    shapes = counts[:, 0] * stack.rows.shape[1] + counts[:, 1]
    order = shapes.argsort(kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1):
        rows, columns = counts[group[0]] if len(group) else (0, 0)
        if rows and columns:
            for part in np.array_split(group, -(-len(group) * rows * columns // CELLS_AT_ONCE)):
                first, second = pairs[part].T
                scores[part] = saccades.compare(first, second, rows, columns, np.hypot(*frames[first].T))
    return scores


class _Saccades:
    """Points and vectors are complex numbers."""

    def __init__(self, stack: Stack) -> None:
        self._points = stack.rows[..., 0] + 1j * stack.rows[..., 1]
        self._vectors = np.diff(self._points)
        self._angles, self._lengths = np.angle(self._vectors), abs(self._vectors)
        self._durations = stack.rows[..., 2]

    def compare(self, first: Indices, second: Indices, rows: int, columns: int, diagonal: Floats) -> Floats:
        costs = abs(self._vectors[first, :rows].T[:, None] - self._vectors[second, :columns].T)
        row, column, on_path = _cheapest_paths(costs)
        a, b = (first, row), (second, column)
        turn = abs(self._angles[a] - self._angles[b])
        longer = np.maximum(self._durations[a], self._durations[b]).clip(min=1e-9)
        differences = np.array(
            [
                abs(self._vectors[a] - self._vectors[b]) / (2 * diagonal),
                np.minimum(turn, 2 * np.pi - turn) / np.pi,
                abs(self._lengths[a] - self._lengths[b]) / diagonal,
                abs(self._points[a] - self._points[b]) / diagonal,
                abs(self._durations[a] - self._durations[b]) / longer,
            ]
        )
        ranked = np.sort(np.where(on_path, differences, np.nan), axis=1)
        steps, pair = on_path.sum(axis=0), np.arange(len(first))
        medians: Floats = (ranked[:, (steps - 1) // 2, pair] + ranked[:, steps // 2, pair]) / 2
        return 1 - medians.T


def _cheapest_paths(costs: Floats) -> tuple[Indices, Indices, Mask]:
    """From corner to corner of rows by columns by pairs. Each result is steps, backwards, by pairs."""
    rows, columns, pairs = costs.shape
    total = np.full((rows + 1, columns + 1, pairs), np.inf)
    total[0, 0] = 0
    for diagonal in range(rows + columns - 1):
        i = np.arange(max(diagonal - columns + 1, 0), min(diagonal + 1, rows))
        j = diagonal - i
        total[i + 1, j + 1] = costs[i, j] + np.minimum(
            total[i, j], np.minimum(total[i, j + 1], total[i + 1, j])
        )

    pair, path = np.arange(pairs), np.empty((2, rows + columns - 1, pairs), np.intp)
    i, j = np.full(pairs, rows - 1), np.full(pairs, columns - 1)
    for step in range(rows + columns - 1):
        path[:, step] = i, j
        both, up, left = total[i, j, pair], total[i, j + 1, pair], total[i + 1, j, pair]
        straight = np.minimum(up, left) < both
        i, j = (i - ~(straight & (left < up))).clip(min=-1), (j - ~(straight & (up <= left))).clip(min=-1)
    return path[0], path[1], np.logical_and.accumulate((path >= 0).all(axis=0))
