"""The screen that gaze falls on, and how its pixels become degrees."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from foveate.errors import InputError, excerpt
from foveate.frames import MAX_SIDE, Size

# A 24-inch monitor at arm's length.
USUAL_PIXELS, USUAL_WIDTH_CM, USUAL_DISTANCE_CM = Size(1920, 1080), 53.0, 60.0
SIDES_CM, DISTANCES_CM = (2, 1000), (5, 1000)


@dataclass(frozen=True)
class Screen:
    """What is known of a screen. For the rest, a 53 cm wide one of 1920x1080 pixels at 60 cm is assumed.

    >>> [round(count, 1) for count in Screen.checked("1024x768", "38x30", 67).pixels_per_degree]
    [31.5, 29.9]
    """

    pixels: Size | None = None
    size_cm: tuple[float, float] | None = None
    distance_cm: float | None = None
    # Pixels per degree, from a tracker that gives those in place of centimetres.
    resolution: tuple[float, float] | None = None

    @classmethod
    def checked(
        cls,
        screen: str | Sequence[int] | None = None,
        screen_cm: str | Sequence[float] | None = None,
        distance_cm: float | str | None = None,
    ) -> "Screen":
        pixels = None if screen is None else Size.checked("screen", screen)
        size = None if screen_cm is None else _lengths("screen cm", screen_cm, "WxH", SIDES_CM)
        distance = None if distance_cm is None else _lengths("distance cm", distance_cm, "D", DISTANCES_CM)
        return cls(
            pixels, None if size is None else (size[0], size[1]), None if distance is None else distance[0]
        )

    @classmethod
    def plausible(
        cls, pixels: Sequence[Any] = (), size_cm: Sequence[Any] = (), distance_cm: Any = None
    ) -> "Screen":
        """From a file's header, in which a tracker that was never told writes zeros or nothing."""

        def within(values: Sequence[Any], count: int, least: float, most: float) -> bool:
            return len(values) == count and all(
                isinstance(v, int | float) and least <= v <= most for v in values
            )

        return cls(
            Size(round(pixels[0]), round(pixels[1])) if within(pixels, 2, 1, MAX_SIDE) else None,
            (size_cm[0], size_cm[1]) if within(size_cm, 2, *SIDES_CM) else None,
            distance_cm if within([distance_cm], 1, *DISTANCES_CM) else None,
        )

    def over(self, other: "Screen") -> "Screen":
        """This, with what it lacks taken from `other`."""
        measured = self.size_cm or self.distance_cm
        return Screen(
            self.pixels or other.pixels,
            self.size_cm or other.size_cm,
            self.distance_cm or other.distance_cm,
            None if measured else other.resolution,
        )

    @property
    def pixels_per_degree(self) -> tuple[float, float]:
        """Across and down, at the centre."""
        (columns, rows), (width, height), distance = self._filled()
        degree_cm = distance * math.radians(1)
        return self.resolution or (columns / width * degree_cm, rows / height * degree_cm)

    def to_dict(self) -> dict[str, Any]:
        """What is not known is None."""
        known = {"pixels": self.pixels, "size_cm": self.size_cm, "pixels_per_degree": self.pixels_per_degree}
        return {key: pair and list(pair) for key, pair in known.items()} | {"distance_cm": self.distance_cm}

    def __str__(self) -> str:
        pixels, (width, height), distance = self._filled()
        parts: list[tuple[str, object]] = [
            (f"{pixels} px", self.pixels),
            (f"{width:.3g}x{height:.3g} cm", self.size_cm),
        ]
        parts.append((f"at {distance:.3g} cm", self.distance_cm))
        shown = (
            text if known else f"{text} (assumed)" for text, known in parts[: 1 if self.resolution else 3]
        )
        return f"{', '.join(shown)}: {self.pixels_per_degree[0]:.0f} px per degree"

    def _filled(self) -> tuple[Size, tuple[float, float], float]:
        pixels = self.pixels or USUAL_PIXELS
        usual = USUAL_WIDTH_CM, USUAL_WIDTH_CM * pixels.height / pixels.width
        return pixels, self.size_cm or usual, self.distance_cm or USUAL_DISTANCE_CM


def _lengths(name: str, value: object, form: str, limits: tuple[int, int]) -> list[float]:
    parts = value if isinstance(value, tuple | list) else re.split("[xX\u00d7*]", str(value))
    try:
        lengths = [float(str(part).replace(",", ".")) for part in parts]
    except ValueError:
        lengths = []
    if len(lengths) != len(form.split("x")) or not all(
        limits[0] <= length <= limits[1] for length in lengths
    ):
        raise InputError(
            f"{name} {excerpt(value)}: cannot be used; give {form} in cm, from {limits[0]} to {limits[1]}"
        )
    return lengths
