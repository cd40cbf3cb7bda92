"""Where a decoder attends, fixation by fixation."""

import math
import textwrap

from matplotlib.figure import Figure
from PIL import Image, ImageOps

from foveate.plots.scanpaths import HEAT_COLOURS, INK, PATH_COLOUR
from foveate.scanpath import Box, Floats, Scanpath

COLUMNS, PANEL_INCHES, BACKDROP = 3, 3.2, (640, 640)


def attention_figure(
    pixels: Image.Image, size: tuple[int, int], scanpath: Scanpath, maps: Floats, extent: Box, title: str
) -> Figure:
    """A panel for each fixation, with its grid of weights laid over `extent` of the picture."""
    columns = min(len(maps), COLUMNS)
    rows = math.ceil(len(maps) / columns)
    height = PANEL_INCHES * min(max(size[1] / size[0], 0.3), 1.5) + 0.3
    figure = Figure(figsize=(columns * PANEL_INCHES + 0.9, rows * height + 0.4), layout="constrained")
    figure.suptitle(textwrap.shorten(title, 36 * columns, placeholder=" …"), fontsize=11, parse_math=False)
    backdrop = ImageOps.contain(pixels, BACKDROP) if min(pixels.size) > BACKDROP[0] else pixels
    relative = maps * maps[0].size
    corners = extent.x, extent.x + extent.width, extent.y + extent.height, extent.y
    for index, (weights, (x, y, _)) in enumerate(zip(relative, scanpath, strict=True)):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.imshow(backdrop.convert("L"), "gray", vmin=0, vmax=255, extent=(0, size[0], size[1], 0))
        heat = axes.imshow(
            weights,
            HEAT_COLOURS,
            extent=corners,
            alpha=0.6,
            interpolation="bicubic",
            vmin=relative.min(),
            vmax=relative.max(),
        )
        axes.plot(x, y, "o", markersize=9, color=PATH_COLOUR, markeredgecolor=INK)
        axes.set(xlim=(0, size[0]), ylim=(size[1], 0))
        axes.set_title(f"fixation {index + 1}" if index else "start", fontsize=9)
        axes.set_axis_off()
    figure.colorbar(heat, ax=figure.axes, shrink=0.8 / rows, label="attention (1 = even)")
    return figure
