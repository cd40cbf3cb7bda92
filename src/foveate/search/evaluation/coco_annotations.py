"""COCO's annotations of things and stuff -> label maps."""

import json
import warnings
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from foveate.errors import InputError, excerpt
from foveate.files import read_text
from foveate.search.evaluation.label_maps import UNLABELLED, LabelMap, image_stem

MAX_MEGABYTES = 3000
MAX_SIDE = 10_000
LAST_THING = 91

_Side = Annotated[int, Field(gt=0, le=MAX_SIDE)]
_Coordinate = Annotated[float, Field(ge=-MAX_SIDE, le=2 * MAX_SIDE)]


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: _Side
    height: _Side


class _Runs(BaseModel):
    size: tuple[int, int]
    counts: Annotated[str, Field(pattern="^[0-o]*$")] | list[Annotated[int, Field(ge=0, le=MAX_SIDE**2)]]


class _Annotation(BaseModel):
    category_id: Annotated[int, Field(ge=0, lt=2**30)]
    segmentation: list[list[_Coordinate]] | _Runs


class _Segment(NamedTuple):
    file: Path
    image: _Image
    annotation: _Annotation


def maps_from_annotations(
    files: Sequence[Path], images: Collection[str]
) -> dict[str, Callable[[], LabelMap]]:
    """For each image in which the files outline something, at the image's own size."""
    names: dict[str, str] = {}
    for image in sorted(images):
        if (other := names.setdefault(image_stem(image), image)) != image:
            raise InputError(
                f"{files[0]}: cannot tell {image!r} from {other!r}; give them different file names"
            )
    segments: dict[str, list[_Segment]] = {}
    for file in files:
        try:
            wanted, entries = _read(file, names)
            for entry in entries:
                if (owner := wanted.get(str(entry["image_id"]))) and entry.get("segmentation"):
                    segment = _Segment(file, owner, _Annotation.model_validate(entry))
                    segments.setdefault(names[image_stem(owner.file_name)], []).append(segment)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = (
                f"an entry is wrong at {error.errors()[0]['loc'][:1]}"
                if isinstance(error, ValidationError)
                else excerpt(error, 90)
            )
            raise InputError(
                f"{file}: is not in COCO's form ({cause}); give its instances_*.json and stuff_*.json"
            ) from None
    return {image: partial(_paint, found[0].image, found) for image, found in segments.items()}


def _read(file: Path, stems: Collection[str]) -> tuple[dict[str, _Image], list[Any]]:
    unwanted = set()

    def keep_wanted(entry: dict[str, Any]) -> dict[str, Any] | None:
        """Dropped while parsing, other images' outlines never fill the memory."""
        if "file_name" in entry and "id" in entry and image_stem(entry["file_name"]) not in stems:
            unwanted.add(entry["id"])
            return None
        return None if entry.get("image_id") in unwanted else entry

    content = json.loads(read_text(file, MAX_MEGABYTES), object_hook=keep_wanted)
    images = map(_Image.model_validate, filter(None, content["images"]))
    return {str(image.id): image for image in images}, list(filter(None, content["annotations"]))


def _paint(image: _Image, segments: list[_Segment]) -> LabelMap:
    """Things lie over stuff, and small things over large ones, as a cup does on its table."""
    from pycocotools import mask

    labels = np.full((image.height, image.width), UNLABELLED, np.int32, order="F")
    outlines = [(segment, runs) for segment in segments if (runs := _encode(segment, image))]
    outlines.sort(key=lambda pair: (pair[0].annotation.category_id <= LAST_THING, -int(mask.area(pair[1]))))
    for segment, runs in outlines:
        try:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                # Other tools number their categories from 0, which here means unlabelled.
                labels[mask.decode(runs).view(bool)] = segment.annotation.category_id + 1
        except ValueError:
            raise _misfit(segment) from None
    return labels


def _encode(segment: _Segment, image: _Image) -> Any:
    from pycocotools import mask

    outline, size = segment.annotation.segmentation, (image.height, image.width)
    if (segment.image.height, segment.image.width) != size:
        raise _misfit(segment)
    if isinstance(outline, list):
        polygons = [polygon for polygon in outline if len(polygon) >= 6]
        return polygons and mask.merge(mask.frPyObjects(polygons, *size))
    if outline.size != size or (
        isinstance(outline.counts, list) and sum(outline.counts) != size[0] * size[1]
    ):
        raise _misfit(segment)
    runs: Any = outline.model_dump()
    return runs if isinstance(outline.counts, str) else mask.frPyObjects(runs, *size)


def _misfit(segment: _Segment) -> InputError:
    return InputError(
        f"{segment.file}: a mask of {segment.image.file_name!r} does not fit that image; get a fresh copy"
    )
