"""foveate compare"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from foveate.cli import common
from foveate.cli import search_options as search
from foveate.cli.common import Json, Seed

if TYPE_CHECKING:
    from foveate.search.comparison import Comparison
    from foveate.search.request import Condition, Device


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="A picture file.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another version of it.")],
    target: search.Target = None,
    region: search.Region = None,
    region_b: Annotated[
        list[str] | None, typer.Option(metavar="X,Y,W,H", help="Each region's place in B, if it has moved.")
    ] = None,
    condition: search.Condition = "auto",
    seed: Seed = 0,
    model: search.Model = None,
    device: common.Device = "auto",
    plot: search.Plot = None,
    as_json: Json = False,
) -> None:
    """Compare how likely and how soon regions are looked at in two versions of a picture.

    \b
    Examples:
      foveate compare before.jpg after.jpg "exit sign" --region 900,80,120,60 --plot out.png
      foveate compare before.jpg after.jpg --region 900,80,120,60 --region-b 400,80,120,60
    """
    from foveate.search import comparison
    from foveate.search.models import load_predictor

    if plot is not None:
        from foveate.plots import check_figure_path

        check_figure_path(plot, [Path(a), Path(b)])
    usual = model is None and device == "auto"
    result = comparison.compare(
        a,
        b,
        target,
        regions=region,
        regions_b=region_b,
        condition=cast("Condition", condition),
        seed=seed,
        predictor=None if usual else load_predictor(model, device=cast("Device", device)),
    )
    if plot is not None:
        result.plot(plot)
    print(json.dumps(result.to_dict()) if as_json else _describe(result))


def _describe(result: "Comparison") -> str:
    sides, lines = {"A": result.a, "B": result.b}, []
    for letter, side in sides.items():
        presence = "" if side.p_present is None else f"; probability that it is there: {side.p_present:.2f}"
        lines.append(f"{letter}: {side.image!r}{presence}")
    if not result.a.regions:
        return "\n".join([*lines, "Name places to compare with --region X,Y,W,H, or draw both with --plot."])
    steps = "".join(f"{f'within {step + 1}':>10}" for step in range(len(result.a.regions[0].p_within)))
    lines += ["", f"{'region':<8}{steps}{'ever':>7}{'ms':>7}"]
    for index in range(len(result.a.regions)):
        for letter, side in sides.items():
            report = side.regions[index]
            chances, time = "".join(f"{p:>10.0%}" for p in report.p_within), report.time_ms
            when = "-" if time is None else f"{time:.0f}"
            lines.append(f"{f'{index + 1} in {letter}':<8}{chances}{report.p_fixated:>7.0%}{when:>7}")
    return "\n".join([*lines, "", "Validated on photographs only. A gap of under 6 points may be noise."])
