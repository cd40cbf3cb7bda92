"""Any picture, as it is displayed, in 8-bit RGB."""

import io
import math
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from foveate.errors import InputError
from foveate.files import open_input
from foveate.frames import Size
from foveate.search.borders import content_bounds

MAX_PIXELS = 100_000_000
MAX_MEGABYTES = 1000
# Pillow would otherwise pass PostScript to an outside program.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF")
# No model or figure needs more, so larger pictures are shrunk while they are read.
WORKING_SIDE = 1536
QUARTER_TURNS = (5, 6, 7, 8)
# Threads must not share an image that Pillow has yet to load.
_ONE_AT_A_TIME = threading.Lock()


class _Quiet:
    """`catch_warnings` for several threads: the first in silences them, and the last out restores them."""

    def __init__(self) -> None:
        self._lock, self._inside, self._stack = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._stack.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", module=r"PIL\.")
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._stack.close()


_QUIET = _Quiet()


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


class Upload(NamedTuple):
    """A picture's file, in memory."""

    name: str
    content: bytes


PictureSource = str | os.PathLike[str] | Image.Image | NDArray[Any] | Picture | Upload


def load_picture(source: PictureSource) -> Picture:
    if isinstance(source, Picture):
        return source
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    if isinstance(source, Image.Image):
        read = partial(_from_image, source)
    elif isinstance(source, Upload):
        read = partial(_from_file, *source)
    elif isinstance(source, str | os.PathLike):
        read = partial(_from_file, os.fspath(source), None)
    else:
        raise InputError(f"image: got a {type(source).__name__}; give a path, a PIL image or a NumPy array")

    picture = read(1.0)
    size = picture.width, picture.height
    if picture.pixels.size != size:
        # Black borders must not cost the photograph its detail, so judge the shrinking without them.
        left, top, right, bottom = content_bounds(picture.pixels)
        share = (right - left) * (bottom - top) / math.prod(picture.pixels.size)
        if _shrink_factor(size, share) < _shrink_factor(size, 1.0):
            return read(share)
    return picture


def picture_size(path: Path) -> Size:
    """The displayed width and height of a file."""
    with opened(str(path)) as image:
        return Size(*_displayed_size(image))


def _from_image(image: Image.Image, share: float) -> Picture:
    with _ONE_AT_A_TIME, _decoding("image"):
        _check_size(image.size, "image")
        whole = _to_rgb(ImageOps.exif_transpose(image), "image")
    return Picture(_reduced(whole, _shrink_factor(whole.size, share)), *whole.size, None)


def _from_file(path: str, content: bytes | None, share: float) -> Picture:
    with opened(path, content) as image:
        size, stored_width = _displayed_size(image), image.width
        factor = _shrink_factor(size, share)
        # A JPEG can be decoded at a half, a quarter or an eighth, which is much faster.
        image.draft(None, (max(image.width // factor, 1), max(image.height // factor, 1)))
        factor //= round(stored_width / image.width)
        ImageOps.exif_transpose(image, in_place=True)
        return Picture(_reduced(_to_rgb(image, path), factor), *size, path)


def _reduced(image: Image.Image, factor: int) -> Image.Image:
    return image.reduce(factor) if factor > 1 else image


def _displayed_size(image: Image.Image) -> tuple[int, int]:
    # Pillow turns a TIFF by itself, and reports its turned size from the start.
    turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in QUARTER_TURNS
    return (image.height, image.width) if turned else image.size


@contextmanager
def opened(path: str, content: bytes | None = None) -> Iterator[Image.Image]:
    file = open_input(Path(path), MAX_MEGABYTES) if content is None else io.BytesIO(content)
    with file, _decoding(path):
        image = Image.open(file, formats=FORMATS)
        _check_size(image.size, path)
        yield image


@contextmanager
def _decoding(label: str) -> Iterator[None]:
    try:
        # Pillow warns of flaws in metadata, and of sizes that are within our own limit.
        with _QUIET:
            yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise _too_large(label) from None
    except UnidentifiedImageError:
        raise InputError(
            f"{label}: not an image in a known format, or a damaged one; save it as JPEG, PNG, WebP or TIFF"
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


def _shrink_factor(size: tuple[int, int], share: float) -> int:
    """`share` is the part of the area that the photograph fills."""
    return max(int(math.sqrt(math.prod(size) * share) / WORKING_SIDE), 1)


def _to_rgb(image: Image.Image, label: str) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips at 255, which turns 16-bit grey white.
        values = np.asarray(image)
        values = values.clip(0, 65535).astype(np.uint16) if image.mode == "I" else values
        image = Image.fromarray(_to_bytes(values, label))
    if image.has_transparency_data:
        overlay = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(overlay, mask=overlay)
    return image if image.mode == "RGB" else image.convert("RGB")


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (2, 3, 4))):
        raise InputError(
            f"image: the array's shape is {array.shape}; give (height, width[, 1 to 4 channels])"
        )
    _check_size(array.shape[:2], "image")
    return Image.fromarray(_to_bytes(array, "image"))


def _to_bytes(values: NDArray[Any], label: str) -> NDArray[np.uint8]:
    if values.dtype.kind == "u" and values.dtype.itemsize == 2:
        # Cameras store 10, 12 or 14 bits in 16, so keep the top 8 of those in use.
        values = values >> max(int(values.max()).bit_length() - 8, 0)
    white = {"u": 255, "i": 255, "f": 1, "b": 1}.get(values.dtype.kind)
    if white is None or not 0 <= values.min() <= values.max() <= white:
        raise InputError(
            f"{label}: its {values.dtype} values are out of range; give uint8, uint16, or floats from 0 to 1"
        )
    levels: NDArray[np.uint8] = (values * 255.0 + 0.5 if white == 1 else values).astype(np.uint8)
    return levels
