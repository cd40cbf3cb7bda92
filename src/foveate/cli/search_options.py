"""The options of a prediction, which `predict` and `compare` share."""

from pathlib import Path
from typing import Annotated

import typer

Target = Annotated[
    str | None,
    typer.Argument(metavar="TARGET", help="What is searched for, in English. Without it: free viewing."),
]
Condition = Annotated[
    str, typer.Option(metavar="auto|present|absent|freeview", help="Whether the target is in the picture.")
]
Region = Annotated[
    list[str] | None, typer.Option(metavar="X,Y,W,H", help="Report how likely and how soon it is looked at.")
]
Model = Annotated[Path | None, typer.Option(metavar="DIR", help="A trained or imported model.")]
Plot = Annotated[
    Path | None, typer.Option(metavar="OUT.png", help="Draw it, as PNG, JPEG, WebP, PDF or SVG.")
]
