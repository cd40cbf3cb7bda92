"""One gaze from two eyes."""

from typing import NamedTuple

import polars as pl

from foveate.tables import FALSE

EYES = ("left", "right")
EYE_COLUMNS = tuple(f"{eye}_{axis}" for eye in EYES for axis in "xy")


class Gaze(NamedTuple):
    x: pl.Expr
    y: pl.Expr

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
        return cls(*(pl.mean_horizontal(axis) for axis in zip(*eyes, strict=True)))

    def otherwise(self, other: "Gaze") -> "Gaze":
        return Gaze(self.x.fill_null(other.x), self.y.fill_null(other.y))

    def into(self, block: pl.DataFrame) -> pl.DataFrame:
        return block.lazy().with_columns(x=self.x, y=self.y).collect()


def is_false(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.String).str.strip_chars().str.to_lowercase().is_in([*FALSE, "invalid"])
