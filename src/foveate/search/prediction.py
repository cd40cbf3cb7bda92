"""What a predictor answers."""

import io
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from foveate.scanpath import Floats, Scanpath
from foveate.search.pictures import Picture
from foveate.search.regions import RegionReport
from foveate.search.request import Request

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Heat maps and regions need more searches than anybody asks for as samples.
CROWD = 1000


class Search(Protocol):
    """A model's view of one picture, target and start. Scanpaths are rows of x, y (pixels) and duration."""

    @property
    def p_present(self) -> float | None: ...

    def typical(self) -> Floats: ...

    def sample(self, count: int, seed: int) -> list[Floats]: ...


@dataclass(eq=False)
class Prediction:
    """Where people look for one target in one picture, in pixels of the picture as it is displayed."""

    image: str | None
    target: str
    width: int
    height: int
    p_present: float | None
    typical: Scanpath
    samples: list[Scanpath] = field(repr=False)
    regions: list[RegionReport]

    def __init__(self, picture: Picture, target: str, request: Request, search: Search) -> None:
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
        from foveate.plots import save_figure, scanpath_figure

        presence = "" if self.p_present is None else f"p(present) = {self.p_present:.2f}"
        figure = scanpath_figure(
            self._pixels,
            (self.width, self.height),
            self.typical,
            crowd=self._crowd,
            regions=[(region.box, f"{region.p_fixated:.0%}") for region in self.regions],
            title=f"Search for “{' '.join(self.target.split())}”",
            note=presence,
        )
        if path is not None:
            save_figure(figure, Path(path), [Path(self.image)] if self.image else [])
        return figure

    def _repr_png_(self) -> bytes:
        from foveate.plots import write_figure

        buffer = io.BytesIO()
        write_figure(self.plot(), buffer, "png", dpi=110)
        return buffer.getvalue()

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
