"""What a predictor answers."""

import io
import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from foveate.errors import InputError
from foveate.scanpath import Box, Floats, Scanpath
from foveate.search.pictures import Picture
from foveate.search.regions import RegionReport
from foveate.search.request import Request

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from PIL.Image import Image

    from foveate.plots import View

# Heat maps and regions need more searches than anybody asks for as samples.
CROWD = 1000


class Attention(NamedTuple):
    """For each fixation of the typical scanpath, a grid of weights that covers `extent` of the picture."""

    maps: Floats
    extent: Box


class Search(ABC):
    """A model's view of one picture, target and start. Scanpaths are rows of x, y (pixels) and duration."""

    p_present: float | None = None

    @abstractmethod
    def typical(self) -> Floats: ...

    @abstractmethod
    def sample(self, count: int, seed: int) -> list[Floats]: ...

    def log_densities(self, chosen: Floats, places: Floats) -> Floats | None:
        return None

    def attention(self) -> Attention | None:
        return None


@dataclass(eq=False)
class Prediction:
    """Where people look for one target in one picture, in pixels of the picture as it is displayed."""

    image: str | None
    target: str | None
    width: int
    height: int
    p_present: float | None
    typical: Scanpath
    samples: list[Scanpath] = field(repr=False)
    regions: list[RegionReport]

    def __init__(self, picture: Picture, target: str | None, request: Request, search: Search) -> None:
        self._pixels, self._search, self._seed = picture.pixels, search, request.seed
        self._start = start_of(picture, request)
        self.image, self.target, self.width, self.height = picture.path, target, picture.width, picture.height
        self.p_present = None if search.p_present is None else round(search.p_present, 4)
        self.typical = self._scanpath(search.typical())
        self.samples = self._draw(request.samples)
        self.regions = [RegionReport.measure(box, self._crowd) for box in request.regions]

    def to_dict(self) -> dict[str, Any]:
        """What `foveate predict --json` prints."""
        return {
            "image": self.image,
            "target": self.target,
            "width": self.width,
            "height": self.height,
            "p_present": self.p_present,
            "typical": self.typical.to_dicts(),
            "samples": [sample.to_dicts() for sample in self.samples],
            "regions": [region.to_dict() for region in self.regions],
        }

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Draw the typical scanpath and a heat map; with a path, also save it as PNG, JPEG, PDF or SVG."""
        from foveate.plots import scanpath_figure

        presence = "" if self.p_present is None else f"p(present) = {self.p_present:.2f}"
        return self._saved(scanpath_figure(self.view(), self.title, presence), path)

    def view(self, numbered: bool = False) -> "View":
        """What a figure shows of it. Regions are labelled by their chance, or else `numbered`."""
        from foveate.plots import View

        labels = [
            (region.box, f"region {index + 1}" if numbered else f"{region.p_fixated:.0%}")
            for index, region in enumerate(self.regions)
        ]
        return View(self._pixels, (self.width, self.height), self.typical, self._crowd, labels)

    def layers(self) -> tuple["Image", "Image"]:
        """The picture as it is displayed, perhaps smaller, and the heat map to stretch over it."""
        from foveate.plots import heat_layer

        return self._pixels, heat_layer(self._crowd, (self.width, self.height))

    def to_png(self, dpi: int = 200) -> bytes:
        """What `plot` draws."""
        from foveate.plots import write_figure

        buffer = io.BytesIO()
        write_figure(self.plot(), buffer, "png", dpi)
        return buffer.getvalue()

    def plot_attention(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Draw where a Gazeformer's decoder attends for each fixation; with a path, also save it."""
        from foveate.plots import attention_figure

        if (attention := self._search.attention()) is None:
            raise InputError("attention: this model has no decoder to plot; use a Gazeformer model")
        size = self.width, self.height
        return self._saved(attention_figure(self._pixels, size, self.typical, *attention, self.title), path)

    def log_densities(self, scanpath: Scanpath, places: Floats) -> Floats | None:
        """For each fixation of `scanpath` after its start, how likely each of `places` (rows of x, y) was to
        come next: a row of log densities, up to a constant. None from a model that has no density.
        """
        return self._search.log_densities(scanpath.points[1:], places)

    @property
    def title(self) -> str:
        return f"Search for “{' '.join(self.target.split())}”" if self.target else "Free viewing"

    def _saved(self, figure: "Figure", path: str | os.PathLike[str] | None) -> "Figure":
        from foveate.plots import save_figure

        if path is not None:
            save_figure(figure, Path(path), [Path(self.image)] if self.image else [])
        return figure

    def _repr_png_(self) -> bytes:
        return self.to_png(dpi=110)

    @cached_property
    def _crowd(self) -> list[Scanpath]:
        return self._draw(CROWD)

    def _draw(self, count: int) -> list[Scanpath]:
        return [self._scanpath(rows) for rows in self._search.sample(count, self._seed)]

    def _scanpath(self, rows: Floats) -> Scanpath:
        # Within the centres of the outermost pixels, so that truncated coordinates can index the picture.
        points = rows[:, :2].clip(0.5, [self.width - 0.5, self.height - 0.5]).round(1)
        points[0] = self._start
        return Scanpath.from_array(np.column_stack([points, rows[:, 2].round()]))


def start_of(picture: Picture, request: Request) -> Floats:
    return np.array(request.start or (picture.width / 2, picture.height / 2))
