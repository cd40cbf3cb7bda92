"""foveate relevance score"""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foveate.cli import recording_options as reading
from foveate.cli.common import Json, Scheduler, progress_bar
from foveate.errors import InputError, printable
from foveate.files import check_csv_output, check_output
from foveate.progress import untracked

if TYPE_CHECKING:
    from foveate.reading.scoring import Relevance

log = logging.getLogger(__name__)


def score(
    recording: Annotated[
        Path | None, typer.Argument(metavar="RECORDING", help="An eye tracker's export.")
    ] = None,
    layout: Annotated[
        Path | None, typer.Option(metavar="LAYOUT.json", help="Where the paragraphs are.")
    ] = None,
    trial: Annotated[str | None, typer.Option(metavar="ID", help="Only this trial of the recording.")] = None,
    trials: Annotated[
        Path | None, typer.Option(metavar="TRIALS.csv", help="A table with columns reader,recording,layout.")
    ] = None,
    model: reading.Model = None,
    operating_point: reading.OperatingPoint = "balanced",
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write a page with the evidence.")
    ] = None,
    consensus: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="Write the means over readers.")
    ] = None,
    qrels: Annotated[
        Path | None, typer.Option(metavar="OUT.txt", help="Write their verdicts as TREC qrels.")
    ] = None,
    screen: reading.Screen = None,
    screen_cm: Annotated[
        str | None, typer.Option(metavar="WxH", help="Not needed: the layout sets the scale.")
    ] = None,
    distance_cm: Annotated[str | None, typer.Option(metavar="D", help="Likewise.")] = None,
    column: reading.Column = None,
    time_unit: reading.TimeUnit = None,
    origin: reading.Origin = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Give each paragraph the probability that the reader found it relevant.

    \b
    Examples:
      foveate relevance score recording.tsv --layout page.json --report report.html
      foveate relevance score --trials trials.csv --consensus consensus.csv --qrels qrels.txt
    """
    from foveate.reading.report import check_report_path
    from foveate.reading.scoring import score_sessions
    from foveate.reading.sessions import files_of, read_trials_table, single_session
    from foveate.tables import write_records

    options = reading.keywords(screen, column, time_unit, origin, screen_cm, distance_cm)
    if trials is not None and recording is None and layout is None and trial is None:
        sessions = read_trials_table(trials, options, rated=False)
    elif trials is None and recording is not None and layout is not None and scheduler is None:
        sessions = [single_session(recording, layout, trial, options)]
    else:
        raise InputError(
            "relevance score: takes RECORDING --layout LAYOUT.json, or else --trials TRIALS.csv [--scheduler]"
        )
    inputs = [*files_of(sessions), *filter(None, (trials, model))]
    for path, check in (report, check_report_path), (consensus, check_csv_output), (qrels, check_output):
        if path is not None:
            check(path, inputs)

    result = score_sessions(
        sessions, model, operating_point, progress_bar if trials else untracked, scheduler
    )
    if report is not None:
        result.save_report(report)
    if consensus is not None:
        write_records(consensus, result.consensus())
    if qrels is not None:
        result.save_qrels(qrels)
    print(json.dumps(result.to_records()) if as_json else describe(result))
    # A pause between the trials of one recording is no fault, but a row of a table was asked for.
    for reason in result.refused[1 if trials else 0 :]:
        log.warning("No verdict: %s", printable(reason))
    if trials and result.refused:
        raise InputError(f"{trials}: {len(result.refused)} got no verdict; the first: {result.refused[0]}")


def describe(result: "Relevance") -> str:
    from foveate.tables import aligned

    parts = []
    for trial in result.trials:
        table = [["paragraph", "probability", "relevant", "seconds", "strongest evidence"]]
        for each in trial.paragraphs:
            reason = next((words for words, _ in each.evidence), "") if each.visited else "not looked at"
            figures = (
                f"{each.probability:.3f}",
                "yes" if each.relevant else "no",
                f"{each.dwell_ms / 1000:.1f}",
            )
            table.append([printable(each.paragraph[:40]), *figures, reason])
        least = " or ".join(f"{value:.3f}" for value in trial.thresholds)
        title = printable(f"{trial.session.recording}, trial {trial.placed.id}")
        parts.append(f"{title} (relevant from {least})\n{aligned(table)}")
    return "\n\n".join(parts)
