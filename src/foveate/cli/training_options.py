"""The options of training, which `train` and `benchmark` share."""

from pathlib import Path
from typing import Annotated

import typer

Validation = Annotated[
    list[Path] | None, typer.Option(metavar="FILE...", help="Scanpaths that decide when training stops.")
]
ValidationShare = Annotated[
    float | None,
    typer.Option(help="Without --validation, the share of images for it (grounded: 0, gazeformer: 0.1)."),
]
Epochs = Annotated[
    int | None, typer.Option(help="The most passes over the data (grounded: 12, gazeformer: 200).")
]
Patience = Annotated[int, typer.Option(help="Stop after this many epochs without a better validation loss.")]
BatchSize = Annotated[
    int | None, typer.Option(help="Per step (grounded: 64 fixations, gazeformer: about 32 scanpaths).")
]
Variant = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME...", help="Of gazeformer: no-duration, patch-classification, random-targets."),
]
Width = Annotated[int | None, typer.Option(help="Of gazeformer's layers (default: 512).")]
Layers = Annotated[int | None, typer.Option(help="In gazeformer's encoder, and in its decoder (default: 6).")]
