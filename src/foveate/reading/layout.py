"""Where a document's paragraphs are."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from foveate.errors import InputError, excerpt, first_fault
from foveate.files import read_text
from foveate.scanpath import Box, Floats, Indices

MAX_MEGABYTES, MAX_PARAGRAPHS, MAX_COORDINATE = 20, 2000, 1_000_000
# Browsers give fractions of pixels, by which neighbours may overlap.
TOLERANCE = 1.0
PAIRS_AT_ONCE = 20_000
FORM = 'give {"width", "height", "paragraphs": [{"id", "x", "y", "width", "height"}, ...]}'

_Pixels = Annotated[float, Field(allow_inf_nan=False, ge=-MAX_COORDINATE, le=MAX_COORDINATE)]


class _Box(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    x: _Pixels
    y: _Pixels
    width: _Pixels
    height: _Pixels

    def box(self) -> Box:
        return Box(self.x, self.y, self.width, self.height)


class _Paragraph(_Box):
    id: Annotated[str, Field(min_length=1)]
    # With a constraint, Pydantic also refuses half a surrogate pair, which could not be saved.
    text: Annotated[str, Field(max_length=MAX_MEGABYTES * 10**6)] | None = None


class _Layout(BaseModel):
    model_config = ConfigDict(extra="allow")

    format_version: Literal[1] = 1
    width: Annotated[_Pixels, Field(gt=0)]
    height: Annotated[_Pixels, Field(gt=0)]
    paragraphs: Annotated[list[_Paragraph], Field(min_length=1, max_length=MAX_PARAGRAPHS)]
    viewport: _Box | None = None


class Paragraph(NamedTuple):
    id: str
    box: Box
    text: str | None = None


@dataclass(frozen=True)
class Layout:
    """In the document's pixels, with the paragraphs in reading order. `viewport` is in the screen's."""

    name: str
    width: float
    height: float
    paragraphs: tuple[Paragraph, ...]
    viewport: Box | None = None

    @cached_property
    def boxes(self) -> Floats:
        return np.array([paragraph.box for paragraph in self.paragraphs], float)

    @cached_property
    def column_width(self) -> float:
        """That of most of the text. As the unit of all distances, it frees results from the screen's size."""
        widths, areas = self.boxes[:, 2], self.boxes[:, 2:].prod(axis=1)
        return float(np.quantile(widths, 0.5, weights=areas, method="inverted_cdf"))

    def to_dict(self) -> dict[str, Any]:
        """What its file holds."""
        paragraphs = [
            {"id": each.id} | each.box._asdict() | ({} if each.text is None else {"text": each.text})
            for each in self.paragraphs
        ]
        record = {"format_version": 1, "width": self.width, "height": self.height, "paragraphs": paragraphs}
        return record | ({"viewport": self.viewport._asdict()} if self.viewport else {})

    def locate(self, points: Floats, margin: float = 0) -> Indices:
        """The index of the nearest paragraph within `margin` pixels of each point, or -1."""
        corners, halves = self.boxes.T[:2, None], self.boxes.T[2:, None] / 2
        nearest, step = np.empty(len(points), np.intp), PAIRS_AT_ONCE // len(self.boxes)
        for start in range(0, len(points), step):
            part = slice(start, start + step)
            gaps = (abs(points[part].T[..., None] - (corners + halves)) - halves).clip(min=0)
            squares = gaps[0] ** 2 + gaps[1] ** 2
            nearest[part] = np.where(squares.min(axis=1) <= margin**2, squares.argmin(axis=1), -1)
        return nearest


LayoutSource = str | os.PathLike[str] | Mapping[str, Any] | Layout


def load_layout(source: LayoutSource, name: str = "layout") -> Layout:
    """From a JSON file, or from the same as a dict, which errors call `name`."""
    if isinstance(source, Layout):
        return source
    name = str(source) if isinstance(source, str | os.PathLike) else name
    try:
        if isinstance(source, str | os.PathLike):
            record = _Layout.model_validate_json(read_text(Path(source), MAX_MEGABYTES))
        else:
            record = _Layout.model_validate(source)
    except ValidationError as error:
        raise InputError(f"{name}: {first_fault(error.errors())}; {FORM}") from None
    for key in record.model_extra or ():
        if get_close_matches(key.lower(), ["viewport"], cutoff=0.8):
            raise InputError(f"{name}: the key {excerpt(key)} is not known; did you mean viewport?")
    paragraphs = tuple(Paragraph(each.id, each.box(), each.text) for each in record.paragraphs)
    layout = Layout(
        name, record.width, record.height, paragraphs, record.viewport.box() if record.viewport else None
    )
    _check(layout)
    return layout


def _check(layout: Layout) -> None:
    names = [excerpt(paragraph.id) for paragraph in layout.paragraphs]
    repeated, count = Counter(paragraph.id for paragraph in layout.paragraphs).most_common()[0]
    if count > 1:
        raise InputError(
            f"{layout.name}: the id {excerpt(repeated)} is a duplicate; give each paragraph its own"
        )
    if layout.viewport and min(layout.viewport[2:]) < 1:
        raise InputError(f"{layout.name}: its viewport is empty; give it a width and a height in pixels")
    near, sizes = layout.boxes[:, :2], layout.boxes[:, 2:]
    for index in np.flatnonzero(sizes.min(axis=1) < 1):
        raise InputError(
            f"{layout.name}: paragraph {names[index]} is empty; give its width and height in pixels"
        )
    far = near + sizes
    for index in np.flatnonzero(((far <= 0) | (near >= [layout.width, layout.height])).any(axis=1)):
        raise InputError(
            f"{layout.name}: paragraph {names[index]} lies outside the document; give the whole page's "
            "width and height"
        )
    for later in range(1, len(names)):
        shared = np.minimum(far[later], far[:later]) - np.maximum(near[later], near[:later])
        for other in np.flatnonzero((shared > TOLERANCE).all(axis=1)):
            raise InputError(
                f"{layout.name}: paragraphs {names[other]} and {names[later]} overlap; shrink or join them"
            )
