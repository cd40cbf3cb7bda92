"""Tables of text as people save them: any usual separator, any letter case, titles and empty rows."""

import csv
import io
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from foveate.errors import InputError, excerpt
from foveate.files import read_text

MAX_MEGABYTES = 100
MAX_ROWS = 1_000_000
SEPARATORS = ",;\t|"
HEADER_WITHIN = 50


class Row(NamedTuple):
    """`problem` is set if the cells cannot be trusted."""

    line: int
    cells: dict[str, str]
    problem: str | None


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The named columns of each row that is not empty. Other columns are ignored."""
    text = io.StringIO(read_text(path, MAX_MEGABYTES), newline=None)
    header_line, separator, names = _find_header(path, text, required)
    columns = _locate(path, names, [*required, *optional])
    width = max(index for index, name in enumerate(names) if name) + 1

    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[Row] = []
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
                rows.append(Row(line, dict.fromkeys(optional, "") | values, problem))
            if len(rows) > MAX_ROWS:
                raise InputError(f"{path}: over the limit of {MAX_ROWS:,} rows; split the table")
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}: line {line}: cannot be read ({error}); check its quotation marks"
        ) from None
    if not rows:
        raise InputError(f"{path}: has no rows under its header; add some")
    return rows


def _names(cells: Sequence[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]


def _find_header(path: Path, text: io.StringIO, required: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(text, HEADER_WITHIN), start=1):
        for separator in SEPARATORS:
            shortened = line[: csv.field_size_limit()]
            names = _names(next(csv.reader([shortened], delimiter=separator, skipinitialspace=True)))
            if set(required) <= set(names):
                return number, separator, names
    raise InputError(
        f"{path}: no row names the columns {' and '.join(required)}; add the header {','.join(required)}"
    )


def _locate(path: Path, names: list[str], wanted: Sequence[str]) -> dict[str, int]:
    for name in wanted:
        if names.count(name) > 1:
            raise InputError(f"{path}: has two columns named {name}; remove one")
        # A misspelt optional column would otherwise be ignored, and change the result unnoticed.
        if name not in names and (close := get_close_matches(name, names, cutoff=0.88)):
            raise InputError(f"{path}: the column {excerpt(close[0])} is not known; did you mean {name}?")
    return {name: names.index(name) for name in wanted if name in names}
