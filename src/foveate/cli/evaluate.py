"""foveate evaluate"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from foveate.cli import common
from foveate.cli import evaluation_options as scoring
from foveate.cli.common import Frame, Human, Json, Seed, progress_bar
from foveate.errors import InputError
from foveate.files import check_csv_output

if TYPE_CHECKING:
    from foveate.search.request import Device


def evaluate(
    human: Human,
    predictions: Annotated[
        Path | None, typer.Argument(metavar="PREDICTIONS.jsonl", help="As `foveate predict --out` writes.")
    ] = None,
    frame: Frame = None,
    cut_at_target: scoring.CutAtTarget = False,
    clusters: scoring.Clusters = None,
    labels: scoring.Labels = None,
    annotations: scoring.Annotations = None,
    min_people: scoring.MinPeople = 2,
    correct_only: scoring.CorrectOnly = False,
    max_fixations: scoring.MaxFixations = 7,
    frame_degrees: scoring.FrameDegrees = 54,
    images: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Run a model on these images, and score its density too."),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="That model (default: the shipped one).")
    ] = None,
    samples: scoring.Samples = 10,
    seed: Seed = 0,
    device: common.Device = "auto",
    csv: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="Write every figure as a table.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the main scores.")] = None,
    as_json: Json = False,
) -> None:
    """Score predictions against people's scanpaths, beside people against each other.

    \b
    Examples:
      foveate evaluate predictions.jsonl --human present.json --cut-at-target
      foveate evaluate --human fixations.csv --images images --model model --csv scores.csv --plot scores.png
    """
    from foveate.search.evaluation import evaluate as library

    # --human takes every file up to the next option, also one that was meant as the argument.
    if predictions is None and human[-1].suffix.lower() == ".jsonl" and len(human) > 1:
        *human, predictions = human
    inputs = [path for path in (predictions, clusters, *human, *(annotations or ())) if path]
    if csv is not None:
        check_csv_output(csv, inputs)
    if plot is not None:
        from foveate.plots import check_figure_path

        check_figure_path(plot, inputs)
        if plot.exists() and any(plot.resolve().is_relative_to(f.resolve()) for f in (labels, images) if f):
            raise InputError(f"{plot}: lies among the inputs and would be overwritten; choose another name")
    evaluation = library.evaluate(
        predictions,
        human=human,
        model=model,
        images=images,
        samples=samples,
        seed=seed,
        device=cast("Device", device),
        track=progress_bar,
        frame=frame,
        cut_at_target=cut_at_target,
        clusters=clusters,
        labels=labels,
        annotations=annotations,
        min_people=min_people,
        correct_only=correct_only,
        max_fixations=max_fixations,
        frame_degrees=frame_degrees,
    )
    if csv is not None:
        evaluation.save_csv(csv)
    if plot is not None:
        evaluation.plot(plot)
    print(json.dumps(evaluation.to_dict()) if as_json else evaluation)
