"""Blocks of samples in a tracker's own units -> trials in pixels and milliseconds."""

from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from foveate.errors import InputError, excerpt
from foveate.gaze.clock import (
    ABSURD,
    MAX_STEP_BACK_MS,
    MAX_TIME_MS,
    MS_PER_UNIT,
    SHORTEST_INTERVAL_MS,
    fitting_unit,
    from_start,
    usual_interval,
)
from foveate.gaze.read_options import ReadOptions
from foveate.gaze.recording import Recording, Trial, held
from foveate.gaze.screen import Screen
from foveate.gaze.sources import LINE
from foveate.gaze.units import looks_normalised, to_pixels
from foveate.scanpath import Box, Floats

MAX_TRIALS, MAX_SAMPLES = 50_000, 200_000_000
EYES_APART = 40
SERIES = ("time", "x", "y", "scroll_x", "scroll_y")


@dataclass
class Draft:
    """A trial while it is read. A format says what it knows of it."""

    name: str | None = None
    screen: Screen = field(default_factory=Screen)
    participant: str | None = None
    stimulus: str | None = None
    stimulus_box: Box | None = None
    calibration: bool = False
    # These grow in place, where joining blocks would hold every sample twice.
    series: dict[str, "array[float]"] = field(default_factory=dict)
    latest: float = -np.inf
    # The longest step back in time, and its line.
    back: tuple[float, int] = (0, 0)

    def extend(self, block: pl.DataFrame) -> None:
        earlier = len(self.series.get("time", ()))
        for name in SERIES:
            if name in block.columns and (name in self.series or block[name].count() or name in ("x", "y")):
                if name not in self.series:
                    self.series[name] = array("d", [np.nan]) * earlier
                self.series[name].frombytes(block[name].to_numpy().tobytes())
        times = block["time"].to_numpy()
        reached = np.maximum(np.maximum.accumulate(times), self.latest)
        self.latest, worst = reached[-1], int((reached - times).argmax())
        if reached[worst] - times[worst] > self.back[0]:
            self.back = reached[worst] - times[worst], block[LINE][worst]


class Assembly:
    """A format sets the units, and adds blocks with the columns `LINE` and `SERIES` (scroll is optional).

    `time_unit` and `normalised` (0 to 1 across the screen) are inferred where they stay None, with a note.
    """

    def __init__(self, path: Path | None, options: ReadOptions) -> None:
        self.label, self.options, self._path = str(path or "frame"), options, path
        self.time_unit: str | None = None
        self.normalised: bool | None = False
        self.origin = "top-left"
        self.notes: list[str] = []
        self.drafts: list[Draft] = []
        self._key: object = None
        self._samples = self._eye_jumps = 0

    def begin(self, draft: Draft) -> None:
        if len(self.drafts) == MAX_TRIALS:
            raise InputError(f"{self.label}: has over {MAX_TRIALS:,} trials; keep each trial's rows together")
        self.drafts.append(draft)

    def add(self, block: pl.DataFrame) -> None:
        """To the last trial."""
        if block["time"].null_count():
            untimed = block.filter(pl.col("time").is_null(), pl.col("x").is_not_null())
            if len(untimed):
                raise InputError(f"{self.label}: line {untimed[LINE][0]}: has gaze but no time; give it one")
            block = block.drop_nulls("time")
        for name in {*SERIES} & {*block.columns}:
            if (absurd := block[name].abs() > ABSURD).any():
                if name == "time":
                    line = block.filter(absurd)[LINE][0]
                    raise InputError(f"{self.label}: line {line}: its time is out of range; correct it")
                block = block.with_columns(pl.when(~absurd).then(pl.col(name)).alias(name))
        self._samples += len(block)
        if self._samples > MAX_SAMPLES:
            raise InputError(f"{self.label}: has over {MAX_SAMPLES:,} samples; split it")
        if "apart" in block.columns:
            alone = block["apart"].is_null() & block["x"].is_not_null()
            self._eye_jumps += int((alone & (block["apart"].shift() > EYES_APART)).sum())
        if len(block):
            self.drafts[-1].extend(block)

    def add_runs(
        self, block: pl.DataFrame, keys: Sequence[str], describe: Callable[[dict[str, Any]], Draft]
    ) -> None:
        """A trial for each run of rows that agree in `keys`. `describe` is given its first row."""
        block = block.filter(pl.col("time").is_not_null() | pl.col("x").is_not_null())
        block = block.with_columns(pl.col(keys).cast(pl.String).str.strip_chars().replace("", None))
        changes = pl.any_horizontal(
            pl.col(keys).ne_missing(pl.col(keys).shift()), pl.int_range(pl.len()) == 0
        )
        starts = block.select(changes.arg_true()).to_series().to_list()
        for start, end in zip(starts, [*starts[1:], len(block)], strict=False):
            row = block.row(start, named=True)
            if (key := [row[name] for name in keys]) != self._key:
                self._key = key
                self.begin(describe(row))
            self.add(block[start:end])

    def finish(self, kind: str) -> Recording:
        drafts = [draft for draft in self.drafts if draft.series]
        if not drafts:
            raise InputError(f"{self.label}: has no gaze samples; export the raw samples, not only events")
        series: list[dict[str, Floats]] = [
            {name: np.frombuffer(numbers) for name, numbers in draft.series.items()} for draft in drafts
        ]
        ms_per_unit = self._ms_per_unit(max((each["time"] for each in series), key=len))
        if self.normalised is None:
            self.normalised = self._looks_normalised(series)
        given = self.options.screen.pixels
        for own in {draft.screen.pixels for draft in drafts if given} - {None, given}:
            self.notes.append(
                f"The file's screen is {own}; {given} is used in its place, and no gaze is rescaled."
            )
        if self._eye_jumps >= 10:
            self.notes.append(
                f"One eye is lost {self._eye_jumps} times while the two are over {EYES_APART} px apart. "
                "Gaze jumps each time, which can break fixations."
            )
        seen: Counter[str] = Counter()
        trials = []
        for number, (draft, samples) in enumerate(zip(drafts, series, strict=True), start=1):
            name = base = draft.name or str(number)
            while name in seen:
                seen[base] += 1
                name = f"{base} ({seen[base]})"
            seen[name] = 1
            trials.append(self._trial(name, draft, samples, ms_per_unit))
        return Recording(kind, trials, self.label if self._path else None, self.notes)

    def _ms_per_unit(self, times: Floats) -> float:
        unit, interval = self.options.time_unit or self.time_unit, usual_interval(times)
        if interval is None:
            if len(times) > 10:
                raise InputError(
                    f"{self.label}: its time never advances; save the timestamps with all their digits"
                )
            return MS_PER_UNIT[unit or "ms"]
        fitting = fitting_unit(interval)
        if unit is None and fitting:
            self.notes.append(
                f"The file does not give the unit of time. Only {fitting} fits a tracker's rate."
            )
            return MS_PER_UNIT[fitting]
        if unit is None or not SHORTEST_INTERVAL_MS <= interval * MS_PER_UNIT[unit] <= 4000:
            raise InputError(
                f"{self.label}: its samples are {interval:g} {unit or 'units'} apart, which fits no "
                f"tracker; give --time-unit {fitting or 's, ms, us or ns'}"
            )
        return MS_PER_UNIT[unit]

    def _looks_normalised(self, series: list[dict[str, Floats]]) -> bool:
        values = np.concatenate(
            [each[axis][:: len(each[axis]) // 1000 + 1] for each in series for axis in "xy"]
        )
        values = values[~np.isnan(values)]
        if normalised := looks_normalised(values):
            if self.options.origin == "centre":
                raise InputError(
                    f"{self.label}: its gaze is not in pixels, and units from the centre vary; convert it"
                )
            self.notes.append("Gaze lies between 0 and 1, and is read as fractions of the screen.")
        elif len(values) and abs(values).max() < 60 and (values < 0).mean() > 0.1:
            self.notes.append(
                "All gaze lies within 60 pixels of the origin. If it is in degrees, convert it."
            )
        return normalised

    def _trial(self, name: str, draft: Draft, samples: dict[str, Floats], ms_per_unit: float) -> Trial:
        back_ms, line = draft.back[0] * ms_per_unit, draft.back[1]
        if back_ms:
            where = f"line {line}: time runs backwards by {back_ms:g} ms in trial {excerpt(name)}"
            if back_ms > MAX_STEP_BACK_MS:
                raise InputError(
                    f"{self.label}: {where}; if it was shown twice, split the file there; else sort the rows"
                )
            self.notes.append(f"At {where}. Samples that come late are left out of detection.")
        time_ms = from_start(samples["time"], samples["time"][0], ms_per_unit, out=samples["time"])
        if time_ms.max() > MAX_TIME_MS:
            raise InputError(f"{self.label}: trial {excerpt(name)} lasts over a year; check its timestamps")
        screen = self.options.screen.over(draft.screen)
        x, y = samples["x"], samples["y"]
        to_pixels(x, y, screen, bool(self.normalised), self.options.origin or self.origin, self.label)
        scrolls = [held(samples.get(name)) for name in SERIES[3:]]
        described = draft.participant, draft.stimulus, draft.stimulus_box, draft.calibration
        return Trial(name, time_ms, x, y, scrolls[0], scrolls[1], screen, *described)
