"""Any picture, as it is displayed, in 8-bit RGB."""

import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from foveate.errors import InputError
from foveate.files import open_input

MAX_PIXELS = 100_000_000
MAX_MEGABYTES = 1000
# Pillow would otherwise pass PostScript to an outside program.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF")
# No model or figure needs more, so larger pictures are shrunk while they are read.
WORKING_SIDE = 1536
QUARTER_TURNS = (5, 6, 7, 8)


@dataclass(frozen=True)
class Picture:
    """`width` and `height` are the displayed size, which coordinates refer to; `pixels` may be smaller."""

    pixels: Image.Image
    width: int
    height: int
    path: str | None

    @property
    def label(self) -> str:
        return self.path or "image"


PictureSource = str | os.PathLike[str] | Image.Image | NDArray[Any] | Picture


def load_picture(source: PictureSource) -> Picture:
    if isinstance(source, Picture):
        return source
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    if isinstance(source, Image.Image):
        with _decoding("image"):
            _check_size(source.size, "image")
            upright = ImageOps.exif_transpose(source)
            return Picture(_working_copy(upright), upright.width, upright.height, None)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"image: got a {type(source).__name__}; give a path, a PIL image or a NumPy array")
    return _from_file(os.fspath(source))


def picture_size(path: Path) -> tuple[int, int]:
    """The displayed width and height of a file."""
    with _opened(str(path)) as image:
        return _displayed_size(image)


def _from_file(path: str) -> Picture:
    with _opened(path) as image:
        width, height = _displayed_size(image)
        factor = _shrink_factor(image)
        image.draft(None, (max(image.width // factor, 1), max(image.height // factor, 1)))
        ImageOps.exif_transpose(image, in_place=True)
        return Picture(_working_copy(image), width, height, path)


@contextmanager
def _opened(path: str) -> Iterator[Image.Image]:
    with open_input(Path(path), MAX_MEGABYTES) as file, _decoding(path):
        image = Image.open(file, formats=FORMATS)
        _check_size(image.size, path)
        yield image


def _displayed_size(image: Image.Image) -> tuple[int, int]:
    # Pillow turns a TIFF by itself, and reports its turned size from the start.
    turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in QUARTER_TURNS
    return (image.height, image.width) if turned else image.size


@contextmanager
def _decoding(label: str) -> Iterator[None]:
    try:
        # Pillow warns of flaws in metadata, and of sizes that are within our own limit.
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise _too_large(label) from None
    except UnidentifiedImageError:
        raise InputError(
            f"{label}: not an image, or a damaged one; give a JPEG, PNG, WebP, TIFF, BMP or GIF file"
        ) from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise InputError(f"{label}: the image is cut short or damaged ({error}); get a fresh copy") from None


def _too_large(label: str) -> InputError:
    return InputError(f"{label}: over the limit of {MAX_PIXELS // 10**6} megapixels; scale it down")


def _check_size(size: tuple[int, ...], label: str) -> None:
    if math.prod(size) > MAX_PIXELS:
        raise _too_large(label)
    if 0 in size:
        raise InputError(f"{label}: has no pixels; give a picture of at least 1x1")


def _shrink_factor(image: Image.Image) -> int:
    return max(math.isqrt(image.width * image.height) // WORKING_SIDE, 1)


def _working_copy(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips at 255, which turns 16-bit grey white.
        values = np.asarray(image)
        image = Image.fromarray(
            _to_bytes(values.clip(0, 65535).astype(np.uint16) if image.mode == "I" else values)
        )
    if image.has_transparency_data:
        overlay = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(overlay, mask=overlay)
    elif image.mode != "RGB":
        image = image.convert("RGB")
    factor = _shrink_factor(image)
    return image.reduce(factor) if factor > 1 else image


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (2, 3, 4))):
        raise InputError(
            f"image: the array's shape is {array.shape}; give (height, width[, 1 to 4 channels])"
        )
    _check_size(array.shape[:2], "image")
    return Image.fromarray(_to_bytes(array))


def _to_bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    if values.dtype.kind == "u" and values.dtype.itemsize == 2:
        values = values >> 8
    white = {"u": 255, "i": 255, "f": 1, "b": 1}.get(values.dtype.kind)
    if white is None or not 0 <= values.min() <= values.max() <= white:
        raise InputError(
            f"image: its {values.dtype} values are out of range; give uint8, uint16, or floats from 0 to 1"
        )
    levels: NDArray[np.uint8] = (values * 255.0 + 0.5 if white == 1 else values).astype(np.uint8)
    return levels
