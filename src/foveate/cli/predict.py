"""foveate predict"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from foveate.cli import common
from foveate.cli import search_options as search
from foveate.cli.common import Json, Scheduler, Seed, progress_bar
from foveate.errors import InputError, excerpt
from foveate.files import atomic_output, check_json_output

if TYPE_CHECKING:
    from foveate.search.prediction import Prediction
    from foveate.search.predictor import ModelAddress
    from foveate.search.request import Device, Request


def predict(
    context: typer.Context,
    image: Annotated[str | None, typer.Argument(metavar="IMAGE", help="A picture file.")] = None,
    target: search.Target = None,
    samples: Annotated[int, typer.Option(help="How many varied scanpaths to draw.")] = 10,
    seed: Seed = 0,
    condition: search.Condition = "auto",
    start: Annotated[
        str | None, typer.Option(metavar="X,Y", help="The first fixation (default: the centre).")
    ] = None,
    region: search.Region = None,
    model: search.Model = None,
    device: common.Device = "auto",
    plot: search.Plot = None,
    attention: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Draw a Gazeformer's decoder attention.")
    ] = None,
    trials: Annotated[
        Path | None, typer.Option(metavar="TRIALS.csv", help="A table with columns image,target[,condition].")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="OUT.jsonl", help="Write one JSON line per trial.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Predict the scanpaths of people who search IMAGE for TARGET, or view it freely.

    \b
    Examples:
      foveate predict kitchen.jpg "coffee mug" --plot out.png
      foveate predict kitchen.jpg mug --start 100,80 --samples 50 --json
      foveate predict kitchen.jpg --region 40,60,200,120
      foveate predict --trials trials.csv --out predictions.jsonl
    """
    from foveate.search.models import load_predictor, model_address
    from foveate.search.pictures import load_picture
    from foveate.search.request import Request

    if context.args:
        raise InputError(
            f"{excerpt(context.args[0])}: one argument too many; put names in quotes, and write X,Y"
        )
    request = Request.checked(samples, seed, condition, start, region)
    where = cast("Device", device)
    if trials is not None:
        if image is not None or plot is not None or attention is not None or out is None:
            raise InputError(
                f"{trials}: --trials needs --out OUT.jsonl, and takes no IMAGE, TARGET or figure"
            )
        _predict_table(trials, out, request, model_address(model, where), scheduler, as_json)
        return
    if scheduler is not None:
        raise InputError("--scheduler: shares out a table; give --trials TRIALS.csv, or leave it out")

    if image is None:
        raise InputError('no picture given; run: foveate predict IMAGE "coffee mug", or see --help')
    # All that can be refused is refused before a first run's download.
    request.task(target)
    picture = load_picture(image)
    request.check_fits(picture)
    for figure in filter(None, (plot, attention)):
        from foveate.plots import check_figure_path

        check_figure_path(figure, [Path(image)])
    if out is not None:
        check_json_output(out, [Path(image)])

    prediction = load_predictor(model, device=where).answer(picture, target, request)
    record = json.dumps(prediction.to_dict())
    if attention is not None:
        prediction.plot_attention(attention)
    if plot is not None:
        prediction.plot(plot)
    if out is not None:
        with atomic_output(out) as file:
            file.write(f"{record}\n".encode())
    print(record if as_json else _describe(prediction))


def _predict_table(
    trials: Path, out: Path, request: "Request", model: "ModelAddress", scheduler: str | None, as_json: bool
) -> None:
    from foveate.search.batch import Batch

    summary = Batch(trials, out, request).run(model, progress_bar, scheduler)
    rows, failed = summary.rows, len(summary.errors)
    counts = {"out": str(out), "rows": rows, "resumed": summary.resumed, "failed": failed}
    print(json.dumps(counts) if as_json else f"{rows - failed} of {rows} rows predicted, in {out}")
    if failed:
        raise InputError(
            f"{trials}: {failed} of {rows} rows have an error record in {out}; first: {summary.errors[0]}"
        )


def _describe(prediction: "Prediction") -> str:
    task = f"Search for {prediction.target!r} in" if prediction.target else "Free viewing of"
    lines = [f"{task} {prediction.image!r} ({prediction.width}x{prediction.height})"]
    if prediction.p_present is not None:
        lines.append(f"Probability that it is there: {prediction.p_present:.2f}")
    lines += ["", "Typical scanpath", f"{'fixation':>8} {'x':>8} {'y':>8} {'ms':>6}"]
    lines += [
        f"{number:>8} {x:8.0f} {y:8.0f} {ms:6.0f}".replace("nan", "  -")
        for number, (x, y, ms) in enumerate(prediction.typical, 1)
    ]
    if lengths := [len(sample) for sample in prediction.samples]:
        span = " to ".join(map(str, sorted({min(lengths), max(lengths)})))
        lines += ["", f"Samples: {len(lengths)}, of {span} fixations (--json lists them)"]
    for report in prediction.regions:
        when = "" if report.time_ms is None else f", after {report.time_ms:.0f} ms on average"
        steps = ", ".join(f"{share:.0%}" for share in report.p_within)
        lines.append(f"Region {report.box}: looked at in {report.p_fixated:.0%} of scanpaths{when}")
        lines.append(f"  within 1 to {len(report.p_within)} fixations: {steps}")
    return "\n".join(lines)
