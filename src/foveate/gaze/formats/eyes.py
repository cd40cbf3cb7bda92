"""One gaze from two eyes."""

from typing import NamedTuple

import polars as pl

from foveate.tables import FALSE

EYES = ("left", "right")
EYE_COLUMNS = tuple(f"{eye}_{axis}" for eye in EYES for axis in "xy")


class Gaze(NamedTuple):
    """`apart` is the distance across between two valid eyes."""

    x: pl.Expr
    y: pl.Expr
    apart: pl.Expr | None = None

    @classmethod
    def of(cls, eye: str = "", lost: pl.Expr | None = None, markers: tuple[float, ...] = (0,)) -> "Gaze":
        """From the columns of one eye. It is null where `lost`, or where both are one of the `markers`."""
        x, y = (pl.col(f"{eye}_{axis}" if eye else axis) for axis in "xy")
        gone = x.is_null() | y.is_null() | pl.any_horizontal(False, *((x == m) & (y == m) for m in markers))
        gone = gone if lost is None else gone | lost.fill_null(False)
        return cls(pl.when(~gone).then(x), pl.when(~gone).then(y))

    @classmethod
    def mean(cls, *eyes: "Gaze") -> "Gaze":
        """Of those that are not lost."""
        apart = (eyes[0].x - eyes[1].x).abs() if len(eyes) == 2 else None
        return cls(
            pl.mean_horizontal(eye.x for eye in eyes), pl.mean_horizontal(eye.y for eye in eyes), apart
        )

    def otherwise(self, other: "Gaze") -> "Gaze":
        return Gaze(self.x.fill_null(other.x), self.y.fill_null(other.y), self.apart)

    def into(self, block: pl.DataFrame) -> pl.DataFrame:
        return (
            block.lazy()
            .with_columns(**{name: part for name, part in self._asdict().items() if part is not None})
            .collect()
        )


def is_false(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.String).str.strip_chars().str.to_lowercase().is_in([*FALSE, "invalid"])
