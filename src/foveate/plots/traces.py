"""Gaze over time and on the screen, with its fixations."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from foveate.plots.scanpaths import INK
from foveate.scanpath import Box, Floats

COLOURS = {"x": "#0072b2", "y": "#d55e00"}
# More samples than this cannot be told apart in print.
MOST_SAMPLES, MOST_FIXATIONS = 10_000, 3000


class Trace(NamedTuple):
    """`fixations` are rows of start, duration, x and y."""

    name: str
    time_ms: Floats
    x: Floats
    y: Floats
    fixations: Sequence[Sequence[float]]
    screen: tuple[int, int] | None
    stimulus: Box | None


def traces_figure(traces: Sequence[Trace], title: str) -> Figure:
    figure = Figure(figsize=(11, 0.4 + 2.3 * len(traces)), layout="constrained", facecolor="white")
    figure.suptitle(textwrap.shorten(title, 120), fontsize=11, parse_math=False)
    rows = figure.subplots(len(traces), 2, squeeze=False, width_ratios=[2.6, 1])
    for (over_time, on_screen), whole in zip(rows, traces, strict=True):
        step = len(whole.x) // MOST_SAMPLES + 1
        trace = whole._replace(time_ms=whole.time_ms[::step], x=whole.x[::step], y=whole.y[::step])
        fixations = np.reshape(trace.fixations[:: len(trace.fixations) // MOST_FIXATIONS + 1], (-1, 4))
        _draw_over_time(over_time, trace, fixations)
        _draw_on_screen(on_screen, trace, fixations)
    rows[0, 0].legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=4, fontsize=8, frameon=False)
    rows[-1, 0].set_xlabel("seconds", fontsize=9)
    return figure


def _draw_over_time(axes: Axes, trace: Trace, fixations: Floats) -> None:
    starts, ends = fixations[:, 0] / 1000, fixations[:, :2].sum(axis=1) / 1000
    for (name, colour), gaze, places in zip(
        COLOURS.items(), (trace.x, trace.y), fixations[:, 2:].T, strict=True
    ):
        axes.plot(trace.time_ms / 1000, gaze, color=colour, linewidth=0.6, alpha=0.6, label=name)
        axes.hlines(places, starts, ends, colour, linewidth=2.6, label=f"fixation's {name}")
    axes.set_title(
        f"{trace.name[:40]}: {len(trace.fixations)} fixations", fontsize=9, loc="left", parse_math=False
    )
    axes.set_ylabel("pixels", fontsize=9)
    axes.margins(x=0)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_on_screen(axes: Axes, trace: Trace, fixations: Floats) -> None:
    if trace.screen:
        axes.add_patch(Rectangle((0, 0), *trace.screen, facecolor="#f3f4f6", edgecolor=INK, linewidth=0.8))
    if box := trace.stimulus:
        axes.add_patch(
            Rectangle((box.x, box.y), box.width, box.height, fill=False, edgecolor=INK, linestyle=":")
        )
    axes.plot(trace.x, trace.y, color="#9ca3af", linewidth=0.4)
    areas = fixations[:, 1].clip(max=2000) / 10
    axes.scatter(fixations[:, 2], fixations[:, 3], areas, COLOURS["x"], alpha=0.55, linewidths=0, zorder=3)
    axes.set_aspect("equal", "datalim")
    axes.invert_yaxis()
    axes.tick_params(labelsize=8)
    axes.spines[:].set_visible(False)
