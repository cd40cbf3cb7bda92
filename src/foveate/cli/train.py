"""foveate train"""

import json
from pathlib import Path
from typing import Annotated

import typer

from foveate.cli.common import Json, Seed, progress_bar


def train(
    context: typer.Context,
    human: Annotated[
        list[Path], typer.Option(metavar="FILE.json...", help="People's scanpaths, in COCO-Search18's form.")
    ],
    images: Annotated[Path, typer.Option(metavar="DIR", help="The images, flat or in a folder per target.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the model.")],
    architecture: Annotated[str, typer.Option(metavar="grounded", help="The kind of model.")] = "grounded",
    epochs: Annotated[int | None, typer.Option(help="Passes over the data (default: 12).")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train a model on people's search scanpaths.

    \b
    Example:
      foveate train --architecture grounded --human present.json absent.json --images images --out model
    """
    from foveate.search import models

    # An option takes one value, so the files after the first arrive as arguments.
    files = [*human, *map(Path, context.args)]
    record = models.train(
        files, images, out, architecture=architecture, epochs=epochs, seed=seed, track=progress_bar
    )
    summary = (
        f"Trained on {record['scanpaths']} scanpaths of {record['images']} images; use it with --model {out}"
    )
    print(json.dumps({"out": str(out), **record}) if as_json else summary)
