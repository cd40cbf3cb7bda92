"""A table of samples from any source, and how its cells become numbers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from foveate.errors import InputError, excerpt
from foveate.tables import BLANK, FALSE, GROUPED, TRUE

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
