"""A recording's fixations, with a summary of its quality."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from foveate.errors import InputError, excerpt
from foveate.files import atomic_output, check_output
from foveate.gaze.quality import Quality, measure, why_no_fixations
from foveate.gaze.recording import Recording, Trial
from foveate.gaze.settings import MAX_GAP_MS, Settings
from foveate.gaze.stream import FixationStream, TimedFixation
from foveate.scanpath import Box
from foveate.tables import write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 1
COLUMNS = {
    **dict.fromkeys(("subject", "trial", "stimulus"), pl.String),
    "calibration": pl.Boolean,
    **dict.fromkeys(TimedFixation._fields, pl.Float64),
    **{f"stimulus_{part}": pl.Float64 for part in Box._fields},
    "format_version": pl.Int64,
}
PLOTTED_TRIALS = 6


def detect_fixations(
    recording: Recording,
    *,
    method: str | None = None,
    dispersion: float | None = None,
    velocity: float | None = None,
    min_duration_ms: float | None = None,
    max_gap_ms: float = MAX_GAP_MS,
) -> "Fixations":
    """Clean each trial and find its fixations.

    `method` is "auto", which adapts to the tracker's noise, "idt" or "ivt". `dispersion` (degrees) and
    `velocity` (degrees a second) fix the threshold of one of those two, and imply it. Gaps of up to
    `max_gap_ms` are filled.
    """
    if not isinstance(recording, Recording):
        raise InputError(
            f"recording {excerpt(recording)}: is not read yet; give the result of read_recording"
        )
    settings = Settings.checked(method, dispersion, velocity, min_duration_ms, max_gap_ms)
    return Fixations(
        recording, settings, [TrialFixations.detect(trial, settings) for trial in recording.trials]
    )


def check_table_path(path: Path, inputs: list[Path]) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{path}: not a format for fixations; end the name in .csv or .parquet")
    check_output(path, inputs)


@dataclass(frozen=True)
class TrialFixations:
    trial: Trial
    fixations: list[TimedFixation] = field(repr=False)
    quality: Quality
    why_no_fixations: str | None

    @classmethod
    def detect(cls, trial: Trial, settings: Settings) -> "TrialFixations":
        stream = FixationStream(trial.screen, settings)
        fixations = stream.push(*trial.part()) + stream.finish()
        quality = measure(trial, fixations)
        return cls(
            trial, fixations, quality, None if fixations else why_no_fixations(trial, quality, settings)
        )

    def to_dict(self) -> dict[str, Any]:
        trial = self.trial
        names = TimedFixation._fields[: 4 if trial.scroll_x is None and trial.scroll_y is None else None]
        return {
            "id": trial.id,
            "samples": trial.samples,
            "lost": trial.lost,
            "duration_ms": trial.duration_ms,
            **self.quality._asdict(),
            "calibration": trial.calibration,
            "participant": trial.participant,
            "stimulus": trial.stimulus,
            "stimulus_box": trial.stimulus_box and trial.stimulus_box._asdict(),
            "screen": trial.screen.to_dict(),
            "why_no_fixations": self.why_no_fixations,
            "fixations": [dict(zip(names, fixation, strict=False)) for fixation in self.fixations],
        }


@dataclass(frozen=True)
class Fixations:
    recording: Recording = field(repr=False)
    settings: Settings = field(repr=False)
    trials: list[TrialFixations]

    def to_dict(self) -> dict[str, Any]:
        """What `foveate fixations --json` prints."""
        return {
            "format": self.recording.format,
            "method": self.settings.method,
            "notes": self.recording.notes,
            "trials": [trial.to_dict() for trial in self.trials],
        }

    def to_frame(self) -> pl.DataFrame:
        """One row per fixation."""
        return pl.DataFrame(list(self._rows()), COLUMNS, orient="row")

    def save(self, path: str | os.PathLike[str]) -> None:
        """That table, as CSV or Parquet."""
        out = Path(path)
        check_table_path(out, self._inputs)
        if out.suffix.lower() == ".csv":
            write_table(out, list(COLUMNS), self._rows())
        else:
            with atomic_output(out) as file:
                self.to_frame().write_parquet(file)

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Draw the trace and the fixations of the six longest trials; with a path, also save it."""
        from foveate.plots import Trace, save_figure, traces_figure

        longest = sorted(self.trials, key=lambda each: (each.trial.calibration, -each.trial.duration_ms))
        shown = [each for each in self.trials if any(each is other for other in longest[:PLOTTED_TRIALS])]
        traces = [
            Trace(t.id, t.time_ms, t.x, t.y, [f[:4] for f in fixations], t.screen.pixels, t.stimulus_box)
            for t, fixations in ((each.trial, each.fixations) for each in shown)
        ]
        some = (
            f": the {len(shown)} longest of {len(self.trials)} trials"
            if len(shown) < len(self.trials)
            else ""
        )
        figure = traces_figure(traces, f"{Path(self.recording.path or 'Recording').name}{some}")
        if path is not None:
            save_figure(figure, Path(path), self._inputs)
        return figure

    @property
    def _inputs(self) -> list[Path]:
        return [Path(self.recording.path)] if self.recording.path else []

    def _rows(self) -> Iterator[tuple[Any, ...]]:
        file = self.recording.path and Path(self.recording.path).stem
        for each in self.trials:
            trial = each.trial
            who = trial.participant or file, trial.id, trial.stimulus, trial.calibration
            for fixation in each.fixations:
                yield *who, *fixation, *(trial.stimulus_box or [None] * 4), FORMAT_VERSION
