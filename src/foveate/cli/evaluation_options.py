"""The options of scoring, which `evaluate` and `benchmark` share."""

from pathlib import Path
from typing import Annotated

import typer

CutAtTarget = Annotated[
    bool, typer.Option("--cut-at-target", help="End every scanpath with its first fixation on the target.")
]
Clusters = Annotated[
    Path | None, typer.Option(metavar="FILE.json", help="Cluster centres per trial (default: mean shift).")
]
Labels = Annotated[Path | None, typer.Option(metavar="DIR", help="Label maps, for SemSS and SemFED.")]
Annotations = Annotated[
    list[Path] | None, typer.Option(metavar="FILE.json...", help="COCO annotations to make label maps from.")
]
MinPeople = Annotated[int, typer.Option(help="Drop trials that fewer people saw.")]
CorrectOnly = Annotated[bool, typer.Option("--correct-only", help="Leave out people who answered wrongly.")]
MaxFixations = Annotated[int, typer.Option(help="Cut scanpaths to this length, the start included.")]
FrameDegrees = Annotated[float, typer.Option(help="The frame's width in degrees; maps are blurred by one.")]
Samples = Annotated[int, typer.Option(help="Scanpaths that a model draws per trial.")]
