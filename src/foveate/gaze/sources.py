"""Text files and data frames as tables that are read block by block, so that memory holds only numbers."""

import csv
import gzip
import io
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from foveate.errors import InputError, excerpt
from foveate.files import open_input
from foveate.tables import BLANK, FALSE, GROUPED, SEPARATORS, TRUE

MAX_MEGABYTES = 20_000
BLOCK_BYTES, MAX_LINE_BYTES, START_BYTES = 2_000_000, 64_000_000, 100_000
BLOCK_ROWS = 200_000
HEADER_WITHIN = 200
LINE = "line"
MISSING = [*BLANK, "NULL", "NONE", "#N/A", ".", "-"]


class Table(ABC):
    """`names` is the `header` in lower case, with single spaces. `preamble` has the lines above it."""

    def __init__(self, label: str, header: Sequence[str], preamble: Sequence[str] = ()) -> None:
        self.label, self.header, self.preamble = label, list(header), preamble
        self.names = [plain_name(name) for name in header]
        self._decimal_comma = False

    def find(self, pattern: str) -> str | None:
        """The first name that matches."""
        return next((name for name in self.names if re.fullmatch(pattern, name)), None)

    def has(self, *names: str) -> bool:
        return all(name in self.names for name in names)

    def blocks(self, columns: Mapping[str, str | None]) -> Iterator[pl.DataFrame]:
        """The named columns under their keys, and `LINE`. A column that the table lacks is all null."""
        found = {key: name for key, name in columns.items() if name in self.names}
        for name in found.values():
            if self.names.count(name) > 1:
                raise InputError(f"{self.label}: has two columns named {name}; remove one")
        absent = [pl.lit(None, pl.String).alias(key) for key in columns if key not in found]
        for block in self._blocks({key: self.names.index(name) for key, name in found.items()}):
            yield block.with_columns(absent)

    @abstractmethod
    def _blocks(self, columns: Mapping[str, int]) -> Iterator[pl.DataFrame]: ...

    def numbers(self, block: pl.DataFrame, *keys: str) -> pl.DataFrame:
        """The block with those columns as floats, from decimal points or commas. A blank cell is null."""
        parsed = block.with_columns(pl.col(keys).cast(pl.Float64, strict=False))
        awkward = [key for key in keys if parsed[key].null_count() > block[key].null_count()]
        for key in keys:
            if block[key].dtype == pl.String:
                self._check_points(
                    block.select(LINE, key).drop_nulls().gather_every(len(block) // 500 + 1), key
                )
        if awkward:
            texts = block.with_columns(pl.col(keys).cast(pl.String).str.strip_chars())
            self._check_commas(texts, keys)
            parsed = parsed.with_columns(self._parse(texts, key) for key in awkward)
        return parsed.with_columns(pl.when(pl.col(key).is_finite()).then(key) for key in keys)

    def require_flags(self, block: pl.DataFrame, key: str) -> None:
        """Some trackers grade validity from 0, which is then the best."""
        words = pl.col(key).cast(pl.String).str.strip_chars().str.to_lowercase()
        odd = block.filter(~words.is_in([*TRUE, *FALSE, "valid", "invalid", ""]))
        self._refuse(odd, key, "is no flag; give 1 or true for valid gaze, and 0 or false for lost")

    def _parse(self, texts: pl.DataFrame, key: str) -> pl.Series:
        values = texts[key].str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        unread = texts.filter(values.is_null()).filter(~pl.col(key).str.to_uppercase().is_in(MISSING))
        self._refuse(unread, key, "is not a number; give digits, without a unit")
        return values

    def _check_points(self, texts: pl.DataFrame, key: str) -> None:
        """Among whole numbers, 1.028 is a thousand and twenty-eight."""
        pointed = texts[key].str.contains(".", literal=True)
        if (
            pointed.any()
            and not pointed.all()
            and texts[key].filter(pointed).str.contains(r"^[1-9]\.\d{3}$").all()
        ):
            self._refuse(
                texts.filter(pointed), key, "may have a thousands separator; save numbers without one"
            )

    def _check_commas(self, texts: pl.DataFrame, keys: Sequence[str]) -> None:
        grouped = {key: pl.col(key).str.contains(f"^{GROUPED.pattern}$") for key in keys}
        commas = {key: pl.col(key).str.contains(",", literal=True) for key in keys}
        plain = pl.any_horizontal(commas[key] & ~grouped[key] for key in keys)
        self._decimal_comma |= texts.select(plain.any()).item()
        for key in keys:
            doubtful = texts.filter(grouped[key] & (commas[key] != self._decimal_comma))
            self._refuse(doubtful, key, "may have a thousands separator; save numbers without one")

    def _refuse(self, rows: pl.DataFrame, key: str, problem: str) -> None:
        if len(rows):
            raise InputError(f"{self.label}: line {rows[LINE][0]}: {key} {excerpt(rows[key][0])}: {problem}")


def plain_name(name: object) -> str:
    return " ".join(str(name).lower().split())


class TextFile:
    """Plain or gzipped. Bytes that are not UTF-8, as in trackers' messages, become U+FFFD."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.start = next(self._chunks(START_BYTES), b"")
        self.first_lines = _with_newlines(self.start).decode("utf-8-sig", "replace").split("\n")

    def possible_tables(self) -> list["TextTable"]:
        """One for each way to read each of the first lines as a header."""
        tables = []
        for number, line in enumerate(self.first_lines[:HEADER_WITHIN]):
            for separator in SEPARATORS if re.search("[A-Za-z]", line) else "":
                with suppress(csv.Error):
                    if (
                        len(header := next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
                        > 1
                    ):
                        tables.append(TextTable(self, separator, header, number + 1))
        return tables

    def blocks(self, skip: int = 0, *, quoted: bool = False) -> Iterator[tuple[int, bytes]]:
        """Whole lines, or with `quoted` whole rows, each time with the number of the first line."""
        line, rest = 1, b""
        for chunk in chain(self._chunks(BLOCK_BYTES), [b""]):
            text = rest + chunk
            end = (text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -2) + 1) if chunk else len(text)
            if line <= skip:
                lines = _with_newlines(text[:end]).split(b"\n", skip - line + 1)
                text, end, line = lines[-1] + text[end:], len(lines[-1]), line + len(lines) - 1
            if quoted and chunk and b'"' in text and text.count(b'"', 0, end) % 2:
                end = _last_row_end(text, end)
            block, rest = _with_newlines(text[:end]), text[end:]
            if len(rest) > MAX_LINE_BYTES:
                raise InputError(
                    f"{self.path}: has a row of over {MAX_LINE_BYTES // 10**6} MB after line {line}; "
                    "check its quotation marks"
                )
            if block:
                yield line, block
                line += block.count(b"\n")

    def _chunks(self, size: int) -> Iterator[bytes]:
        with open_input(self.path, MAX_MEGABYTES) as stored:
            packed = stored.read(2) == b"\x1f\x8b"
            stored.seek(0)
            file = gzip.GzipFile(fileobj=stored) if packed else stored
            try:
                while chunk := file.read(size):
                    if file.tell() > MAX_MEGABYTES * 10**6:
                        raise InputError(f"{self.path}: unpacks to over {MAX_MEGABYTES} MB; split it")
                    yield chunk
            except (OSError, EOFError, zlib.error) as error:
                raise InputError(
                    f"{self.path}: is cut short or damaged ({error}); get a fresh copy"
                ) from None


def _with_newlines(text: bytes) -> bytes:
    if b"\r" not in text:
        return text
    return text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _last_row_end(text: bytes, end: int) -> int:
    """From a line's end inside quotation marks, back to the last one outside."""
    inside = True
    while inside and end:
        start = text.rfind(b"\n", 0, end - 1) + 1
        inside ^= bool(text.count(b'"', start, end) % 2)
        end = start
    return end


def split_cells(
    block: bytes, first_line: int, separator: str, width: int, wanted: Iterable[int], quoted: bool
) -> pl.DataFrame:
    """`LINE`, and the `wanted` of `width` columns as text, named by their index. Rows may be ragged."""
    header = separator.join(map(str, range(width))).encode()
    return pl.read_csv(
        io.BytesIO(b"".join([header, b"\n", block])),
        columns=sorted(set(wanted)),
        separator=separator,
        quote_char='"' if quoted else None,
        infer_schema=False,
        truncate_ragged_lines=True,
        encoding="utf8-lossy",
    ).with_row_index(LINE, first_line)


class TextTable(Table):
    def __init__(self, file: TextFile, separator: str, header: Sequence[str], skip: int) -> None:
        super().__init__(str(file.path), header, file.first_lines[: max(skip - 1, 0)])
        self._file, self._separator, self._skip = file, separator, skip
        # Trackers that write tabs never quote, so a quotation mark in their messages is only a character.
        self._quoted = separator != "\t" or any(
            re.search(r'(^|\t)"[^\t]*"(\t|$)', line) for line in file.first_lines
        )

    def _blocks(self, columns: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        width = max(index for index, name in enumerate(self.names) if name) + 1
        first = str(next(iter(columns.values())))
        for line, block in self._file.blocks(self._skip, quoted=self._quoted):
            if not block.endswith(b"\n"):
                block = self._without_cut_line(block, width)
            try:
                cells = split_cells(
                    block, line, self._separator, width + 1, [*columns.values(), width], self._quoted
                )
            except pl.exceptions.PolarsError:
                raise InputError(
                    f"{self.label}: cannot be split into cells; check its quotation marks"
                ) from None
            if (
                len(spilling := cells.filter(pl.col(str(width)).str.strip_chars() != ""))
                and self._separator == ","
            ):
                raise InputError(
                    f"{self.label}: line {spilling[LINE][0]}: has more cells than the header; with decimal "
                    "commas, separate cells by semicolons or tabs"
                )
            # Files that were joined repeat their header.
            cells = cells.filter(pl.col(first).ne_missing(self.header[int(first)]))
            yield cells.select(LINE, **{key: pl.col(str(index)) for key, index in columns.items()})

    def _without_cut_line(self, last: bytes, width: int) -> bytes:
        """A tracker that is stopped leaves half a line."""
        cells = re.sub(rb'"[^"]*"', b"", last) if self._quoted else last
        whole = cells.count(self._separator.encode()) >= width - 1 and not (self._quoted and b'"' in cells)
        return last if whole else b""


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
        except (pl.exceptions.PolarsError, OSError):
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
        except (pl.exceptions.PolarsError, OSError):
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
