"""A scanpath and a heat map over their picture."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle
from matplotlib.patheffects import withStroke
from PIL import Image

from foveate.plots.saving import PRINT_DPI
from foveate.scanpath import Box, Floats, Scanpath

# Inches. The picture fits this frame, which is the width of two columns.
FRAME = np.array([7.0, 5.6])
MIN_WIDTH, HEADER, FOOTER = 4.5, 0.36, 0.36
RADIUS_PER_MS = 0.17 / 300
LEGEND_MS = 200
LABEL_GAP = 0.15
BLUR = 0.13
HEAT_CELL = 0.03
HEAT_COLOURS = colormaps["inferno"]
INK, PATH_COLOUR = "#14181f", "#35d0ff"


class View(NamedTuple):
    """`size` is the frame of the coordinates; the heat map shows where `crowd` spends its time."""

    pixels: Image.Image
    size: tuple[int, int]
    scanpath: Scanpath
    crowd: Sequence[Scanpath]
    regions: Sequence[tuple[Box, str]]


def scanpath_figure(view: View, title: str, note: str) -> Figure:
    inches_per_pixel = float((FRAME / view.size).min())
    width, height = np.maximum(np.multiply(view.size, inches_per_pixel), HEAT_CELL)
    page = max(width, MIN_WIDTH), HEADER + height + FOOTER
    figure = Figure(figsize=page, facecolor="white")
    axes = figure.add_axes(((1 - width / page[0]) / 2, FOOTER / page[1], width / page[0], height / page[1]))
    draw_view(axes, view, inches_per_pixel)
    _draw_margins(figure, page, title, note, timed=not np.isnan(view.scanpath.durations_ms).any())
    return figure


def draw_view(axes: Axes, view: View, inches_per_pixel: float) -> None:
    pixels, size, scanpath, crowd, regions = view
    axes.set_axis_off()
    width, height = (round(max(side * inches_per_pixel, HEAT_CELL) * PRINT_DPI) for side in size)
    backdrop = pixels.resize((width, height), Image.Resampling.BICUBIC)
    heat = heat_layer(crowd, size).resize(backdrop.size, Image.Resampling.BILINEAR)
    backdrop.paste(heat, mask=heat)
    axes.imshow(backdrop, extent=(0, size[0], size[1], 0), interpolation="none", aspect="auto")
    axes.autoscale(False)

    for box, label in regions:
        _draw_region(axes, box, label, 1 / inches_per_pixel)
    _draw_scanpath(axes, scanpath, size, 1 / inches_per_pixel)


def heat_layer(crowd: Sequence[Scanpath], size: tuple[int, int]) -> Image.Image:
    """Small and translucent, to be stretched over the picture."""
    cells = (np.multiply(size, (FRAME / size).min()) / HEAT_CELL).round().clip(min=1).astype(int).tolist()
    chosen = np.array([fixation for scanpath in crowd for fixation in scanpath.fixations[1:]]).reshape(-1, 3)
    x, y, durations = np.nan_to_num(chosen, nan=LEGEND_MS).T
    dwell = np.histogram2d(x, y, cells, [(0, size[0]), (0, size[1])], weights=durations)[0]
    across, down = (
        np.exp(-0.5 * (np.subtract.outer(np.arange(count), np.arange(count)) * HEAT_CELL / BLUR) ** 2)
        for count in cells
    )
    heat = down @ dwell.T @ across
    # The square root keeps the places that only some people visit in sight beside the target.
    level = np.sqrt(heat / max(heat.max(), 1e-9))
    colours = HEAT_COLOURS(level)
    colours[..., 3] = 0.2 + 0.45 * level
    return Image.fromarray((colours * 255).astype(np.uint8))


def _draw_scanpath(axes: Axes, scanpath: Scanpath, size: tuple[int, int], inch: float) -> None:
    outline = [withStroke(linewidth=3.2, foreground=INK)]
    axes.plot(*scanpath.points.T, color=PATH_COLOUR, linewidth=1.7, path_effects=outline, zorder=2)
    labels: list[Floats] = []
    durations = np.nan_to_num(scanpath.durations_ms, nan=LEGEND_MS)
    for index, (point, duration) in enumerate(zip(scanpath.points, durations, strict=True)):
        colour = PATH_COLOUR if index else "white"
        disc = Circle(
            tuple(point), duration * RADIUS_PER_MS * inch, facecolor=(colour, 0.6), edgecolor=INK, zorder=3
        )
        axes.add_patch(disc)
        place = _free_place(point, labels, size, LABEL_GAP * inch)
        labels.append(place)
        axes.plot(*np.column_stack([point, place]), color=INK, linewidth=0.7, zorder=4)
        axes.text(
            place[0],
            place[1],
            str(index + 1),
            color=INK,
            fontsize=9,
            fontweight="bold",
            ha="center",
            va="center_baseline",
            path_effects=[withStroke(linewidth=2.4, foreground="white")],
            zorder=5,
        )


def _free_place(point: Floats, taken: list[Floats], size: tuple[int, int], gap: float) -> Floats:
    """A second look often lands on the first, so its number steps aside."""
    angles = np.arange(12) * np.pi / 6
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    places = np.vstack([point, *(point + ring * gap * reach for reach in (0.6, 1.1, 1.7, 2.4))])
    for place in places:
        inside = Box(0, 0, *size).contains(place[None])[0]
        if inside and all(np.hypot(*(place - other)) >= gap for other in taken):
            return np.array(place)
    return point


def _draw_region(axes: Axes, box: Box, label: str, inch: float) -> None:
    axes.add_patch(
        Rectangle((box.x, box.y), box.width, box.height, fill=False, edgecolor="white", linestyle="--")
    )
    axes.annotate(
        label,
        (max(box.x, 0), max(box.y, LABEL_GAP * inch)),
        xytext=(2, 3),
        textcoords="offset points",
        va="bottom",
        zorder=6,
        annotation_clip=False,
        fontsize=8,
        color=INK,
        bbox={"facecolor": "white", "edgecolor": "none", "pad": 2},
    )


def _draw_margins(figure: Figure, page: tuple[float, float], title: str, note: str, timed: bool) -> None:
    width, height = page
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
    axes.set_axis_off()

    def write(x: float, y: float, text: str, points: float, align: str = "left") -> None:
        axes.text(
            x, y, text, fontsize=points, ha=align, va="center", color=INK, parse_math=False, usetex=False
        )

    room = int((width - 1.4) * 12)
    write(0.08, height - HEADER / 2, textwrap.shorten(title, room, placeholder=" …"), 11)
    write(width - 0.08, height - HEADER / 2, note, 9, "right")

    middle = FOOTER / 2
    axes.add_patch(
        Circle((0.2, middle), LEGEND_MS * RADIUS_PER_MS, facecolor=(PATH_COLOUR, 0.6), edgecolor=INK)
    )
    write(
        0.38, middle, f"{LEGEND_MS} ms fixation; 1 is the start" if timed else "fixation; 1 is the start", 8
    )
    bar = (width - 1.2, width - 0.5, middle - 0.05, middle + 0.05)
    axes.imshow([np.linspace(0, 1, 128)], cmap=HEAT_COLOURS, extent=bar, aspect="auto")
    write(bar[0] - 0.06, middle, "time spent: least" if timed else "looks: least", 8, "right")
    write(bar[1] + 0.06, middle, "most", 8)
