"""The scores of an evaluation, with their intervals."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foveate.plots.scanpaths import INK

PANELS = {"ss": "SS (higher is better)", "fed": "FED (lower is better)", "mm": "MultiMatch", "nss": "NSS"}
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = (INK, "#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73", "#cc79a7", "#999999")
MARKERS = "Dosv^P<>"
MOST_TARGETS = 18

Summary = Mapping[str, Any]


def scores_figure(summary: Summary, caption: str) -> Figure:
    """`summary` has a mapping of scores for each row, their `intervals`, and the same again by `targets`."""
    rows = list(summary["intervals"])
    top = 0.9 + 0.24 * len(rows)
    figure = Figure(figsize=(10, top + 3.8), layout="constrained", facecolor="white")
    figure.suptitle(textwrap.fill(f"{caption} Bars: 95% intervals.", 160), fontsize=8.5, parse_math=False)
    halves = figure.add_gridspec(2, 1, height_ratios=[top, 3.4])
    above, below = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    for axes, (metric, title) in zip(
        above.subplots(1, len(PANELS), sharey=True), PANELS.items(), strict=True
    ):
        for index, row in enumerate(rows):
            value, bar = _estimate(summary, row, metric)
            axes.errorbar(value, index, xerr=bar, **_style(index))
        axes.set_yticks(range(len(rows)), rows)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        _finish(axes, title, "x")

    steps = [metric for metric in summary[rows[0]] if metric.startswith("tfp_")]
    if steps:
        curve, targets = below.subplots(1, 2, width_ratios=[1, 2])
        _draw_target_fixation(curve, summary, rows, steps)
    else:
        targets = below.subplots()
    _draw_targets(targets, summary["targets"], rows)
    return figure


def _draw_target_fixation(axes: Axes, summary: Summary, rows: list[str], steps: list[str]) -> None:
    for index, row in enumerate(rows):
        values, bars = zip(*(_estimate(summary, row, step) for step in steps), strict=True)
        axes.errorbar(range(1, len(steps) + 1), values, np.hstack(bars), **_style(index, "-"))
    axes.set(xlabel="saccades", ylim=(-0.02, 1.02))
    axes.locator_params("x", integer=True)
    _finish(axes, "Target fixated within", "y")


def _draw_targets(axes: Axes, targets: Mapping[str, Summary], rows: list[str]) -> None:
    names = sorted(targets, key=lambda name: -targets[name]["trials"]["kept"])[:MOST_TARGETS]
    for index, row in enumerate(rows):
        values, bars = zip(*(_estimate(targets[name], row, "ss") for name in names), strict=True)
        places = np.arange(len(names)) + 0.7 * ((index + 0.5) / len(rows) - 0.5)
        axes.errorbar(places, values, np.hstack(bars), **_style(index))
    labels = [f"{name[:24]} ({targets[name]['trials']['kept']})" for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=35, ha="right", parse_math=False)
    axes.set(xlim=(-0.6, len(names) - 0.4), ylim=(0, 1.02))
    more = f", the {len(names)} most tested of {len(targets)}" if len(targets) > len(names) else ""
    _finish(axes, f"SS by target (trials){more}", "y")


def _estimate(summary: Summary, row: str, metric: str) -> tuple[float, list[list[float]]]:
    """A value, and the lengths of its bar below and above."""
    if (value := summary.get(row, {}).get(metric)) is None:
        return np.nan, [[0], [0]]
    return value, [[abs(end - value)] for end in summary["intervals"][row][metric] or (value, value)]


def _style(index: int, line: str = "") -> dict[str, Any]:
    marker, colour = MARKERS[index % len(MARKERS)], COLOURS[index % len(COLOURS)]
    return {"marker": marker, "color": colour, "markersize": 4, "linestyle": line, "linewidth": 1}


def _finish(axes: Axes, title: str, grid: Any) -> None:
    axes.set_title(title, fontsize=9.5, color=INK)
    axes.tick_params(labelsize=8.5)
    axes.grid(axis=grid, color="#e5e7eb")
    axes.spines[["top", "right"]].set_visible(False)
