"""Two versions of a picture, and how findable the same things are in each."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from foveate.errors import InputError
from foveate.frames import Mapping
from foveate.search.models import load_predictor
from foveate.search.pictures import PictureSource, load_picture
from foveate.search.prediction import Prediction
from foveate.search.predictor import Predictor
from foveate.search.regions import RegionReport
from foveate.search.request import Condition, Request

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each has a chart in the figure.
MAX_REGIONS = 12
FRAMINGS = 8


@dataclass(frozen=True)
class Comparison:
    """The regions of `a` and `b` go in pairs."""

    a: Prediction
    b: Prediction

    def to_dict(self) -> dict[str, Any]:
        """What `foveate compare --json` prints."""
        changes = list(map(_change, self.a.regions, self.b.regions))
        return {"a": self.a.to_dict(), "b": self.b.to_dict(), "b_minus_a": changes}

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Draw both pictures, and each region's chance by fixation; with a path, also save it."""
        from foveate.plots import comparison_figure, save_figure

        sides = self.a, self.b
        figure = comparison_figure(
            [side.view(numbered=True) for side in sides],
            [Path(side.image or "").name for side in sides],
            [[(report.p_within, report.time_ms) for report in side.regions] for side in sides],
            self.a.title,
        )
        if path is not None:
            save_figure(figure, Path(path), [Path(side.image) for side in sides if side.image])
        return figure


def compare(
    a: PictureSource,
    b: PictureSource,
    target: str | None = None,
    *,
    regions: Iterable[Sequence[float] | str] | None = None,
    regions_b: Iterable[Sequence[float] | str] | None = None,
    condition: Condition = "auto",
    seed: int = 0,
    predictor: Predictor | None = None,
) -> Comparison:
    """Predict one task on both pictures. `regions` are in `a`'s pixels, and at the same places in `b` unless
    `regions_b` says where they have moved to.
    """
    first, second = (Request.checked(0, seed, condition, None, boxes) for boxes in (regions, regions_b))
    first.task(target)
    if len(first.regions) > MAX_REGIONS:
        raise InputError(f"regions: {len(first.regions)} is over the limit of {MAX_REGIONS}; give fewer")
    if len(second.regions) not in (0, len(first.regions)):
        raise InputError("regions: differ in number; give a --region-b for each --region, in order, or none")
    pictures = load_picture(a), load_picture(b)
    sizes = [(picture.width, picture.height) for picture in pictures]
    if first.regions and not second.regions:
        if not math.isclose(*np.divide(sizes[0], sizes[1]), rel_tol=0.01):
            raise InputError(
                f"{pictures[1].label}: has another shape than the first picture; say where the regions lie "
                "in it with --region-b (in Python, regions_b)"
            )
        second = replace(first, regions=tuple(map(Mapping.fitting(*sizes).box, first.regions)))
    questions = list(zip(pictures, (first, second), strict=True))
    for picture, request in questions:
        request.check_fits(picture)
    model = predictor or load_predictor()
    return Comparison(*(model.answer(picture, target, request, FRAMINGS) for picture, request in questions))


def _change(a: RegionReport, b: RegionReport) -> dict[str, Any]:
    return {
        "p_fixated": round(b.p_fixated - a.p_fixated, 3),
        "p_within": np.subtract(b.p_within, a.p_within).round(3).tolist(),
        "time_ms": None if a.time_ms is None or b.time_ms is None else b.time_ms - a.time_ms,
    }
