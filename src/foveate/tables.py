"""Tables of text as people save them: any usual separator, any letter case, titles and empty rows."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from foveate.errors import InputError, excerpt
from foveate.files import atomic_output, open_input, open_text
from foveate.scanpath import Floats

MAX_MEGABYTES = 100
MAX_ROWS = 1_000_000
SEPARATORS = ",;\t|"
HEADER_WITHIN = 50
TRUE, FALSE = ("1", "1.0", "1,0", "true", "yes"), ("0", "0.0", "0,0", "false", "no")
FORMULA = ("=", "+", "-", "@", "\t", "\r")
BLANK = ("", "NA", "N/A", "NAN")
# With a point or a comma before its last three digits, a number may be written either way.
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class Row(NamedTuple):
    """`problem` is set if the cells cannot be trusted."""

    line: int
    cells: dict[str, str]
    problem: str | None


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    return list(stream_table(path, required, optional))


def stream_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Row]:
    """The named columns of each row that is not empty. Other columns are ignored."""
    count, parquet = 0, path.suffix.lower() == ".parquet"
    with io.StringIO(_parquet_as_text(path), None) if parquet else open_text(path, MAX_MEGABYTES) as text:
        for count, row in enumerate(_rows(path, text, required, optional), start=1):
            if count > MAX_ROWS:
                raise InputError(f"{path}: over the limit of {MAX_ROWS:,} rows; split the table")
            yield row
    if not count:
        raise InputError(f"{path}: has no rows under its header; add some")


def _rows(path: Path, text: TextIO, required: Sequence[str], optional: Sequence[str]) -> Iterator[Row]:
    header_line, separator, names = _find_header(path, text, required)
    columns = _locate(path, names, [*required, *optional])
    width = max(index for index, name in enumerate(names) if name) + 1
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells) and _names(cells) != names:
                values = {name: cells[index] if index < len(cells) else "" for name, index in columns.items()}
                spills = any(cells[width:])
                problem = (
                    f"has more cells than the header; quote any text with {separator!r}" if spills else None
                )
                yield Row(line, dict.fromkeys(optional, "") | values, problem)
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}: line {line}: cannot be read ({error}); check its quotation marks"
        ) from None


def read_numbers(path: Path, rows: Sequence[Row], names: Sequence[str]) -> Floats:
    """Rows by columns, with decimal points or commas. A blank cell is NaN."""
    for row in rows:
        if row.problem:
            raise InputError(f"{path}: line {row.line}: {row.problem}")
    cells = dict.fromkeys(row.cells[name] for row in rows for name in names)
    marks = {mark for cell in cells if not GROUPED.fullmatch(cell) for mark in ".," if mark in cell}
    decimal = "," if marks == {","} else "."
    values = {}
    for cell in cells:
        if GROUPED.fullmatch(cell) and decimal not in cell:
            problem = "may have a thousands separator; save numbers without one, and with decimal points"
        else:
            problem = "is not a number; give digits without a unit"
            with suppress(ValueError):
                values[cell] = math.nan if cell.upper() in BLANK else float(cell.replace(",", "."))
        if math.isinf(values.get(cell, math.inf)):
            row, name = next((row, name) for row in rows for name in names if row.cells[name] == cell)
            raise InputError(f"{path}: line {row.line}: {name} {excerpt(cell)}: {problem}")
    return np.array([[values[row.cells[name]] for name in names] for row in rows])


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """CSV, in which a spreadsheet takes no text for a formula."""
    with atomic_output(path) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        csv.writer(text).writerows(
            [f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA) else cell for cell in row]
            for row in chain([header], rows)
        )


def write_records(path: Path, records: Sequence[Mapping[str, object]]) -> None:
    write_table(path, list(records[0]), (list(record.values()) for record in records))


def aligned(table: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in table)


def _parquet_as_text(path: Path) -> str:
    import polars as pl

    with open_input(path, MAX_MEGABYTES) as file:
        try:
            return pl.read_parquet(file, n_rows=MAX_ROWS + 1).write_csv()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            raise InputError(
                f"{path}: is damaged, or no Parquet table of numbers and text; save it again"
            ) from None


def _names(cells: Sequence[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]


def _find_header(path: Path, text: TextIO, required: Sequence[str]) -> tuple[int, str, list[str]]:
    lacking = list(required)
    for number, line in enumerate(islice(text, HEADER_WITHIN), start=1):
        for separator in SEPARATORS:
            shortened = line[: csv.field_size_limit()]
            names = _names(next(csv.reader([shortened], delimiter=separator, skipinitialspace=True)))
            lacking = min(lacking, [name for name in required if name not in names], key=len)
            if not lacking:
                return number, separator, names
    raise InputError(
        f"{path}: no row names the columns {', '.join(required)}; add {' and '.join(lacking)} to its header"
    )


def _locate(path: Path, names: list[str], wanted: Sequence[str]) -> dict[str, int]:
    for name in wanted:
        if names.count(name) > 1:
            raise InputError(f"{path}: has two columns named {name}; remove one")
        # A misspelt optional column would otherwise be ignored, and change the result unnoticed.
        if name not in names and (close := get_close_matches(name, set(names) - set(wanted), cutoff=0.88)):
            raise InputError(f"{path}: the column {excerpt(close[0])} is not known; did you mean {name}?")
    return {name: names.index(name) for name in wanted if name in names}
