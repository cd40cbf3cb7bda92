"""Text files, read block by block so that memory holds only numbers."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import polars as pl

from foveate.errors import InputError
from foveate.files import open_input
from foveate.gaze.sources import LINE, Table
from foveate.tables import SEPARATORS

MAX_MEGABYTES = 20_000
BLOCK_BYTES, MAX_LINE_BYTES, START_BYTES = 2_000_000, 64_000_000, 100_000
HEADER_WITHIN = 200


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
                    header = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                    if len(header) > 1:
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
            spilling = cells.filter(pl.col(str(width)).str.strip_chars() != "")
            if len(spilling) and self._separator == ",":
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
