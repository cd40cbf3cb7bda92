"""A picture without its black borders, placed on the screen that the training data was recorded on."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from foveate.scanpath import Floats
from foveate.search.borders import content_bounds
from foveate.search.pictures import Picture

# COCO-Search18's 1680x1050 screen. The policy works in degrees from its centre.
SCREEN_DEGREES = np.array([54.0, 33.75])


@dataclass(frozen=True)
class Placement:
    centre_pixels: Floats
    degrees_per_pixel: float
    size_degrees: Floats

    @classmethod
    def of(cls, near: Floats, far: Floats) -> "Placement":
        """From two corners, in pixels."""
        scale = float((SCREEN_DEGREES / (far - near)).min())
        return cls((near + far) / 2, scale, ((far - near) * scale).astype(np.float32))

    def to_degrees(self, pixels: Floats) -> Floats:
        """A point on a border becomes the nearest point of the photograph."""
        degrees = (pixels - self.centre_pixels) * self.degrees_per_pixel
        return degrees.clip(-self.size_degrees / 2, self.size_degrees / 2).astype(np.float32)

    def to_pixels(self, degrees: Floats) -> Floats:
        return degrees / self.degrees_per_pixel + self.centre_pixels


def place_photograph(picture: Picture) -> tuple[Image.Image, Placement]:
    bounds = content_bounds(picture.pixels)
    near, far = np.reshape(bounds, (2, 2)) * (np.array([picture.width, picture.height]) / picture.pixels.size)
    whole = bounds == (0, 0, *picture.pixels.size)
    return picture.pixels if whole else picture.pixels.crop(bounds), Placement.of(near, far)
