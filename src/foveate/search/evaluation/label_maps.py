"""What lies under each fixation, for SemSS and SemFED."""

import gzip
import re
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, cast

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from foveate.errors import InputError
from foveate.files import open_input
from foveate.frames import Mapping, Size
from foveate.metrics.scoring import Labeller
from foveate.scanpath import Floats
from foveate.search.cache import checksum
from foveate.search.pictures import MAX_MEGABYTES, MAX_PIXELS, opened

UNLABELLED = 0
MAP_NAME = re.compile(r"(.+?)(\.jpe?g|\.png)?\.(png|npy|npy\.gz)", re.IGNORECASE)

LabelMap = NDArray[Any]


def image_stem(name: str) -> str:
    """COCO 2014 puts its split before the number that COCO 2017 and COCO-Search18 use.

    >>> image_stem("val/COCO_val2014_000000342742.jpg")
    '000000342742'
    """
    stem = PurePosixPath(name).stem
    return stem.rpartition("_")[2] if stem.startswith("COCO_") else stem


def labeller(load: Callable[[], LabelMap], frame: Size) -> Labeller:
    """A map is fitted into the frame as its image was, and the padding is unlabelled."""

    def label(points: Floats) -> NDArray[np.integer]:
        labels = load()
        size = labels.shape[::-1]
        # Gaze beyond the frame takes the label at its edge.
        inside = Mapping.fitting(size, frame).inverse().points(points.clip(0, np.array(frame) - 1e-6))
        cells = np.floor(inside).astype(np.intp)
        column, row = cells.clip(0, np.array(size) - 1).T
        return np.where(
            (cells >= 0).all(axis=1) & (cells < size).all(axis=1), labels[row, column], UNLABELLED
        )

    return label


def maps_in_folder(folder: Path, images: Collection[str]) -> dict[str, Callable[[], LabelMap]]:
    """For each image that has one. Where names recur, the folders must agree too."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; give the folder that holds the label maps")
    files: dict[str, list[Path]] = {}
    for path in sorted(folder.rglob("*")):
        if match := MAP_NAME.fullmatch(path.name):
            files.setdefault(image_stem(f"{match[1]}.png"), []).append(path)
    namesakes, maps = Counter(map(image_stem, images)), {}
    for image in images:
        found = files.get(image_stem(image), [])
        beside = [path for path in found if path.parent.name == PurePosixPath(image).parent.name]
        found = beside or (found if namesakes[image_stem(image)] == 1 else [])
        if len(found) > 1 and len(set(map(checksum, found))) > 1:
            raise InputError(f"{found[0]}: or {found[1]}, which is the map of {image!r}? Remove the other")
        if found:
            maps[image] = _loader(found[0])
    return maps


def _loader(path: Path) -> Callable[[], LabelMap]:
    return lambda: _from_picture(path) if path.suffix.lower() == ".png" else _from_array(path)


def _from_picture(path: Path) -> LabelMap:
    with opened(str(path)) as image:
        values = np.asarray(image).astype(np.int32)
    # Each colour is a label, as in COCO's panoptic maps.
    return values if values.ndim == 2 else values[..., :3] @ 256 ** np.arange(values[..., :3].shape[2])


def _from_array(path: Path) -> LabelMap:
    with open_input(path, MAX_MEGABYTES) as stored:
        file = cast("BinaryIO", gzip.open(stored)) if path.suffix.lower() == ".gz" else stored  # noqa: SIM115
        try:
            npy.read_magic(file)
            shape, _, kind = npy.read_array_header_1_0(file)
            if len(shape) == 2 and 0 < shape[0] * shape[1] <= MAX_PIXELS and kind.kind in "biuf":
                file.seek(0)
                labels: LabelMap = npy.read_array(file)
                if np.isfinite(labels).all() and (labels == labels.round()).all():
                    return labels
        except Exception:  # NumPy, gzip and zlib share no base class for a damaged file
            pass
    raise InputError(f"{path}: is damaged, or no label map; give whole numbers of the shape (height, width)")
