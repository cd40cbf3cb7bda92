"""The options of reading a recording, checked once for every interface."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from foveate.errors import one_of
from foveate.gaze.clock import (
    MS_PER_UNIT,
)
from foveate.gaze.screen import Screen

ORIGINS = ("top-left", "bottom-left", "centre")
MAPPED = (
    "time",
    "x",
    "y",
    "left_x",
    "left_y",
    "right_x",
    "right_y",
    "valid",
    "scroll_x",
    "scroll_y",
    "trial",
    "subject",
)


class ReadOptions(NamedTuple):
    screen: Screen
    columns: dict[str, str]
    time_unit: str | None
    origin: str | None

    @classmethod
    def checked(
        cls,
        screen: str | Sequence[int] | None,
        screen_cm: str | Sequence[float] | None,
        distance_cm: float | str | None,
        columns: Mapping[str, str] | None,
        time_unit: str | None,
        origin: str | None,
    ) -> "ReadOptions":
        mapped = {("time" if key == "time_ms" else key): name for key, name in (columns or {}).items()}
        unit = time_unit or ("ms" if "time_ms" in (columns or {}) else None)
        return cls(
            Screen.checked(screen, screen_cm, distance_cm),
            {one_of("column", key, MAPPED): name for key, name in mapped.items()},
            unit
            and one_of("time unit", unit.replace("\u00b5", "u").replace("\u03bc", "u"), list(MS_PER_UNIT)),
            origin and one_of("origin", origin.lower().replace("center", "centre"), ORIGINS),
        )
