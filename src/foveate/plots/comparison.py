"""Two pictures side by side, above how soon each region is looked at in them."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from foveate.plots.scanpaths import View, draw_view

# Inches.
PANEL, CHART_HEIGHT, CHARTS_IN_A_ROW = np.array([4.8, 4.2]), 2.3, 3
STYLES = ("A", "#0a6a9c", "o"), ("B", "#d9730d", "s")

# The chance of a look by each fixation, and the mean time before it.
Curve = tuple[Sequence[float], float | None]


def comparison_figure(
    views: Sequence[View], names: Sequence[str], curves: Sequence[Sequence[Curve]], title: str
) -> Figure:
    scales = [float((PANEL / view.size).min()) for view in views]
    tallest = max(view.size[1] * scale for view, scale in zip(views, scales, strict=True))
    rows, columns = math.ceil(len(curves[0]) / CHARTS_IN_A_ROW), min(max(len(curves[0]), 2), CHARTS_IN_A_ROW)
    heights = [tallest + 0.4, *[CHART_HEIGHT] * rows]
    figure = Figure(figsize=(2 * PANEL[0] + 0.3, sum(heights) + 0.4), facecolor="white", layout="constrained")
    figure.suptitle(textwrap.shorten(title, 90, placeholder=" …"), parse_math=False)
    grid = figure.add_gridspec(rows + 1, 1, height_ratios=heights)
    above = grid[0].subgridspec(1, 2)
    for index, (view, scale, name, (letter, colour, _)) in enumerate(
        zip(views, scales, names, STYLES, strict=True)
    ):
        axes = figure.add_subplot(above[index])
        draw_view(axes, view, scale)
        axes.set_aspect("equal")
        axes.set_title(f"{letter}  {name[-45:]}".strip(), fontsize=10, color=colour, parse_math=False)
    below = [grid[row + 1].subgridspec(1, columns) for row in range(rows)]
    for index, pair in enumerate(zip(*curves, strict=True)):
        _draw_curves(figure.add_subplot(below[index // columns][index % columns]), index + 1, pair)
    return figure


def _draw_curves(axes: Axes, number: int, pair: Sequence[Curve]) -> None:
    for (chances, time_ms), (letter, colour, marker) in zip(pair, STYLES, strict=True):
        label = letter if time_ms is None else f"{letter}, after {time_ms:.0f} ms"
        axes.plot(range(1, len(chances) + 1), chances, color=colour, marker=marker, markersize=4, label=label)
    axes.set(xlabel="within so many fixations", ylabel="looked at", ylim=(-0.03, 1.03))
    axes.set_title(f"Region {number}", fontsize=10)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=9)
