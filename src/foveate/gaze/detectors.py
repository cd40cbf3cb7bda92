"""Rows of the grid -> fixations. Each detector takes rows as they come, and keeps what it needs in `Memory`.

Gaze is steady if it is so on the screen or in the document: an eye may stay put while the page moves, or
follow it, and neither ends a fixation. Both detectors share this file because Numba's cache does not see a
change in another.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from foveate.gaze.cleaning import PAGE_X, PAGE_Y, STEP_MS, TICK, X, Y
from foveate.gaze.compiling import compiled

# A run of rows: its first tick, the sums of its positions (in the columns of a row), last tick and count.
FIRST, LAST, COUNT = TICK, 5, 6
RUN = 7
# Noise is the median distance covered in this many steps: more than a webcam's frame, less than a fixation.
NOISE_STEPS = 20
# How fast the medians follow, per step: in about a second.
ADAPTATION = 0.002
SEEN, SPEED, NOISE, LIMIT = range(4)


class Memory(NamedTuple):
    """`run` is the stretch of steady gaze under way; `held` is the fixation that it may yet join."""

    run: Any
    held: Any
    lows: Any
    highs: Any
    levels: Any

    @classmethod
    def empty(cls) -> "Memory":
        return cls(*np.zeros((5, RUN)))


class Thresholds(NamedTuple):
    """Speeds are degrees per second, distances degrees, and times steps of the grid.

    Each threshold rises to its `_per_noise` multiple of the running median, where that is higher.
    """

    min_steps: float
    speed: float = 30.0
    speed_per_noise: float = 0.0
    half_window: float = 5.0
    spread: float = math.inf
    spread_per_noise: float = 0.0
    merge: float = 0.0
    merge_per_noise: float = 0.0
    merge_steps: float = 0.0
    settle_steps: float = 0.0


@compiled
def by_dispersion(rows: Any, start: int, stop: int, limits: Thresholds, memory: Memory, out: Any) -> int:
    """I-DT (Salvucci and Goldberg, 2000). It looks `min_steps` ahead. Returns how many runs are in `out`."""
    run, lows, highs, levels = memory.run, memory.lows, memory.highs, memory.levels
    count = 0
    for index in range(start, stop):
        if limits.spread_per_noise:
            levels[SEEN] += 1
            _follow_noise(rows, index, levels, limits.spread / limits.spread_per_noise)
        if run[COUNT]:
            if rows[index, TICK] == run[LAST] + 1 and _widen(rows, index, lows, highs) <= levels[LIMIT]:
                _extend(run, rows, index)
                continue
            count = _emit(run, limits, out, count)
        last = index + int(limits.min_steps) - 1
        if last >= len(rows) or rows[last, TICK] - rows[index, TICK] != last - index:
            continue
        levels[LIMIT] = max(limits.spread, limits.spread_per_noise * levels[NOISE])
        for column in range(X, PAGE_Y + 1):
            lows[column] = highs[column] = rows[index, column]
        while last > index and _widen(rows, last, lows, highs) <= levels[LIMIT]:
            last -= 1
        if last == index:
            _extend(run, rows, index)
    return count


@compiled
def by_velocity(rows: Any, start: int, stop: int, limits: Thresholds, memory: Memory, out: Any) -> int:
    """I-VT, with an optional bound on the distance from a run's centre. It looks `half_window` ahead."""
    run, held, levels = memory.run, memory.held, memory.levels
    count = 0
    for index in range(start, stop):
        tick = rows[index, TICK]
        if index and tick != rows[index - 1, TICK] + 1:
            count = _emit(held, limits, out, _close(run, held, limits, levels, out, count))

        speed = _speed(rows, index, int(limits.half_window))
        if limits.speed_per_noise:
            levels[SEEN] += 1
            _follow(levels, SPEED, speed, limits.speed / limits.speed_per_noise)
            _follow_noise(rows, index, levels, limits.merge / limits.merge_per_noise)
        slow = speed <= max(limits.speed, limits.speed_per_noise * levels[SPEED])
        if run[COUNT]:
            reach = max(limits.spread, limits.spread_per_noise * levels[NOISE])
            if not slow or _distance(run, run[COUNT], rows[index], 1.0) > reach:
                count = _close(run, held, limits, levels, out, count)
            elif held[COUNT] and run[COUNT] > limits.merge_steps and not _joins(run, held, limits, levels):
                count = _emit(held, limits, out, count)  # a live reader need not wait for this run's end
        elif held[COUNT] and tick - held[LAST] > limits.merge_steps:
            count = _emit(held, limits, out, count)
        if slow:
            _extend(run, rows, index)
    return count


@compiled
def flush(limits: Thresholds, memory: Memory, out: Any) -> int:
    return _emit(memory.held, limits, out, _close(memory.run, memory.held, limits, memory.levels, out, 0))


@compiled
def _close(run: Any, held: Any, limits: Thresholds, levels: Any, out: Any, count: int) -> int:
    """A run that is over joins the held fixation, takes its place, or is too brief to be either."""
    if run[COUNT] > limits.settle_steps:
        if held[COUNT] and _joins(run, held, limits, levels):
            for column in X, Y, PAGE_X, PAGE_Y, COUNT:
                held[column] += run[column]
            held[LAST] = run[LAST]
        else:
            count = _emit(held, limits, out, count)
            for column in range(RUN):
                held[column] = run[column]
    run[COUNT] = 0
    return count


@compiled
def _joins(run: Any, held: Any, limits: Thresholds, levels: Any) -> Any:
    near = max(limits.merge, limits.merge_per_noise * levels[NOISE])
    return (
        run[FIRST] - held[LAST] <= limits.merge_steps
        and _distance(run, run[COUNT], held, held[COUNT]) <= near
    )


@compiled
def _emit(run: Any, limits: Thresholds, out: Any, count: int) -> int:
    if run[COUNT] and run[LAST] - run[FIRST] + 1 >= limits.min_steps:
        for column in range(RUN):
            out[count, column] = run[column]
        count += 1
    run[COUNT] = 0
    return count


@compiled
def _extend(run: Any, rows: Any, index: int) -> None:
    if not run[COUNT]:
        run[FIRST] = rows[index, TICK]
        run[X] = run[Y] = run[PAGE_X] = run[PAGE_Y] = 0
    for column in range(X, PAGE_Y + 1):
        run[column] += rows[index, column]
    run[LAST] = rows[index, TICK]
    run[COUNT] += 1


@compiled
def _widen(rows: Any, index: int, lows: Any, highs: Any) -> Any:
    """Take a row into the bounding boxes, and return the dispersion: width plus height."""
    for column in range(X, PAGE_Y + 1):
        lows[column] = min(lows[column], rows[index, column])
        highs[column] = max(highs[column], rows[index, column])
    on_page = highs[PAGE_X] - lows[PAGE_X] + highs[PAGE_Y] - lows[PAGE_Y]
    return min(highs[X] - lows[X] + highs[Y] - lows[Y], on_page)


@compiled
def _distance(a: Any, a_count: float, b: Any, b_count: float) -> float:
    """Between the means of two sums of positions."""
    screen = (a[X] / a_count - b[X] / b_count) ** 2 + (a[Y] / a_count - b[Y] / b_count) ** 2
    page = (a[PAGE_X] / a_count - b[PAGE_X] / b_count) ** 2 + (a[PAGE_Y] / a_count - b[PAGE_Y] / b_count) ** 2
    return math.sqrt(min(screen, page))


@compiled
def _speed(rows: Any, index: int, half_window: int) -> float:
    """The slope of a line through the rows around one, as far as they reach without a gap."""
    first, last = max(index - half_window, 0), min(index + half_window, len(rows) - 1)
    while rows[index, TICK] - rows[first, TICK] != index - first:
        first += 1
    while rows[last, TICK] - rows[index, TICK] != last - index:
        last -= 1
    x = y = page_x = page_y = squares = 0.0
    for row in range(first, last + 1):
        offset = row - (first + last) / 2
        x, y = x + offset * rows[row, X], y + offset * rows[row, Y]
        page_x, page_y = page_x + offset * rows[row, PAGE_X], page_y + offset * rows[row, PAGE_Y]
        squares += offset**2
    return math.sqrt(min(x**2 + y**2, page_x**2 + page_y**2)) / max(squares, 0.5) * 1000 / STEP_MS


@compiled
def _follow_noise(rows: Any, index: int, levels: Any, floor: float) -> None:
    if index >= NOISE_STEPS and rows[index, TICK] - rows[index - NOISE_STEPS, TICK] == NOISE_STEPS:
        _follow(levels, NOISE, _distance(rows[index], 1.0, rows[index - NOISE_STEPS], 1.0), floor)


@compiled
def _follow(levels: Any, which: int, value: float, floor: float) -> None:
    """A running median: equal factors up and down, larger at first. Below `floor` it would have no effect."""
    factor = 1 + max(ADAPTATION, 2 / (levels[SEEN] + NOISE_STEPS))
    levels[which] = max(
        levels[which] * factor if value > levels[which] else levels[which] / factor, floor / 2
    )
