"""foveate fixations"""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foveate.cli import recording_options as reading
from foveate.cli.common import Json
from foveate.errors import InputError, excerpt, printable

if TYPE_CHECKING:
    from foveate.gaze.fixations import Fixations

log = logging.getLogger(__name__)


def fixations(
    recording: Annotated[Path, typer.Argument(metavar="RECORDING", help="An eye tracker's export.")],
    screen: reading.Screen = None,
    screen_cm: reading.ScreenCm = None,
    distance_cm: reading.DistanceCm = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="auto|idt|ivt", help="The detector (default: auto, which adapts to noise)."),
    ] = None,
    dispersion: Annotated[
        float | None, typer.Option(metavar="DEG", help="Use I-DT with this threshold.")
    ] = None,
    velocity: Annotated[
        float | None, typer.Option(metavar="DEG/S", help="Use I-VT with this threshold.")
    ] = None,
    min_duration_ms: Annotated[
        float | None, typer.Option(metavar="MS", help="The shortest fixation.")
    ] = None,
    max_gap_ms: Annotated[float, typer.Option(metavar="MS", help="The longest gap that is filled.")] = 75,
    column: reading.Column = None,
    time_unit: reading.TimeUnit = None,
    origin: reading.Origin = None,
    trial: Annotated[list[str] | None, typer.Option(metavar="ID...", help="Only these trials.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="Write the fixations, as CSV or Parquet.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Draw the trace and the fixations.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find the fixations in an eye tracker's RECORDING, and summarise its quality.

    \b
    Examples:
      foveate fixations session.asc --plot trace.png --out fixations.csv
      foveate fixations all_gaze.csv --screen 1920x1080 --screen-cm 53x30 --distance-cm 65
      foveate fixations samples.csv --column time=Timestamp x=GazeX y=GazeY
    """
    from foveate.gaze.fixations import check_table_path, detect_fixations
    from foveate.gaze.reading import read_recording

    if out is not None:
        check_table_path(out, [recording])
    if plot is not None:
        from foveate.plots import check_figure_path

        check_figure_path(plot, [recording])
    read = read_recording(
        recording, **reading.keywords(screen, column, time_unit, origin, screen_cm, distance_cm)
    )
    if trial:
        known = [each.id for each in read.trials]
        for name in set(trial) - set(known):
            raise InputError(f"{recording}: has no trial {excerpt(name)}; choose among {excerpt(known, 200)}")
        read = replace(read, trials=[each for each in read.trials if each.id in trial])
    found = detect_fixations(
        read,
        method=method,
        dispersion=dispersion,
        velocity=velocity,
        min_duration_ms=min_duration_ms,
        max_gap_ms=max_gap_ms,
    )
    if out is not None:
        found.save(out)
    if plot is not None:
        found.plot(plot)
    for note in read.notes:
        log.warning("%s", printable(note))
    print(json.dumps(found.to_dict()) if as_json else _describe(found))


def _describe(found: "Fixations") -> str:
    from foveate.tables import aligned

    def shown(value: float | None, form: str) -> str:
        return "-" if value is None else form.format(value)

    table = [["trial", "samples", "seconds", "Hz", "loss", "off screen", "precision", "fixations", "median"]]
    reasons, several = [], len({each.trial.participant for each in found.trials}) > 1
    for each in found.trials:
        trial, quality = each.trial, each.quality
        durations = sorted(fixation.duration_ms for fixation in each.fixations)
        name = printable(f"{trial.participant}: {trial.id[:40]}" if several else trial.id[:40])
        table.append(
            [
                f"{name} [calibration]" if trial.calibration else name,
                str(trial.samples),
                f"{trial.duration_ms / 1000:.1f}",
                shown(quality.rate_hz, "{:.0f}"),
                f"{quality.loss:.1%}",
                shown(quality.off_screen_ms, "{:.0f} ms"),
                shown(quality.precision_deg, "{:.2f} deg"),
                str(len(durations)),
                shown(durations[len(durations) // 2] if durations else None, "{:.0f} ms"),
            ]
        )
        if each.why_no_fixations:
            reasons.append(f"No fixations in trial {name}: {each.why_no_fixations}.")
    screens = dict.fromkeys(f"Screen: {each.trial.screen}" for each in found.trials)
    head = [f"Format: {found.recording.format}. Detector: {found.settings.method}.", *screens]
    return "\n\n".join(filter(None, ["\n".join(head), aligned(table), "\n".join(reasons)]))
