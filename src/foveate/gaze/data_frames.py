"""Polars and pandas frames, and Parquet files, as tables."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from foveate.errors import InputError
from foveate.gaze.sources import LINE, Table

BLOCK_ROWS = 200_000


class FrameTable(Table):
    def __init__(self, label: str, frame: pl.LazyFrame) -> None:
        super().__init__(label, frame.collect_schema().names())
        self._frame = frame

    @classmethod
    def of(cls, frame: Any) -> "FrameTable":
        if isinstance(frame, pl.DataFrame | pl.LazyFrame):
            return cls("frame", frame.lazy().collect().lazy())
        if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
            raise InputError(
                f"recording: got a {type(frame).__name__}; give a path, or a pandas or Polars frame"
            )
        # Column by column, since Polars would need PyArrow for a whole frame.
        flat = frame.reset_index(drop=frame.index.names == [None] or frame.index.name in frame.columns)
        columns = {str(name): _from_pandas(flat[name]) for name in flat.columns}
        return cls("frame", pl.LazyFrame(columns))

    @classmethod
    def from_parquet(cls, path: Path) -> "FrameTable":
        try:
            return cls(str(path), pl.scan_parquet(path.absolute(), glob=False))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            raise InputError(f"{path}: is a damaged Parquet file; get a fresh copy") from None

    def _blocks(self, columns: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        kinds = self._frame.collect_schema().dtypes()
        chosen = {key: _cells(pl.nth(index), kinds[index]) for key, index in columns.items()}
        try:
            for start in range(0, self._frame.select(pl.len()).collect().item(), BLOCK_ROWS):
                yield (
                    self._frame.slice(start, BLOCK_ROWS)
                    .select(**chosen)
                    .with_row_index(LINE, start + 1)
                    .collect()
                )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            raise InputError(
                f"{self.label}: is damaged, or has columns of lists; give numbers and text"
            ) from None


def _cells(column: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if kind in (pl.Datetime, pl.Duration):
        return (column.dt.epoch("us") if kind == pl.Datetime else column.dt.total_microseconds()) / 1000
    return column if kind.is_numeric() else column.cast(pl.String)


def _from_pandas(column: Any) -> pl.Series:
    values = column.to_numpy()
    if values.dtype.kind in "iufbmM":
        return pl.Series(values.astype(f"{values.dtype.kind}8[us]") if values.dtype.kind in "mM" else values)
    return pl.Series(
        [None if gone else str(value) for value, gone in zip(values, column.isna(), strict=True)],
        dtype=pl.String,
    )
