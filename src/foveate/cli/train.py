"""foveate train"""

import json
from pathlib import Path
from typing import Annotated

import typer

from foveate.cli import training_options as fitting
from foveate.cli.common import Device, Frame, Human, Json, Seed, progress_bar


def train(
    human: Human,
    images: Annotated[
        list[Path], typer.Option(metavar="DIR...", help="The images, flat or in a folder per target.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the model.")],
    architecture: Annotated[
        str, typer.Option(metavar="grounded|gazeformer", help="The kind of model.")
    ] = "grounded",
    frame: Frame = None,
    imageless: Annotated[
        bool,
        typer.Option("--imageless", help="Of grounded: also learn from searches whose image is missing."),
    ] = False,
    validation: fitting.Validation = None,
    validation_share: fitting.ValidationShare = None,
    epochs: fitting.Epochs = None,
    patience: fitting.Patience = 10,
    batch_size: fitting.BatchSize = None,
    variant: fitting.Variant = None,
    width: fitting.Width = None,
    layers: fitting.Layers = None,
    device: Device = "auto",
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train a model on people's search scanpaths. Run it again to resume.

    \b
    Examples:
      foveate train --architecture grounded --human present.json absent.json --images images --out model
      foveate train --architecture gazeformer --human fixations.csv --images images --out model
      accelerate launch --multi_gpu -m foveate train --device cuda --human a.json --images images --out model
    """
    from foveate.search import team, training

    record = training.train(
        human,
        images,
        out,
        architecture=architecture,
        validation=validation or (),
        frame=frame,
        imageless=imageless,
        track=progress_bar,
        validation_share=validation_share,
        epochs=epochs,
        patience=patience,
        batch_size=batch_size,
        variants=variant,
        width=width,
        layers=layers,
        device=device,
        seed=seed,
    )
    if not team.disband():
        return
    more = f", and {record.get('imageless_scanpaths', 0)} without one" if imageless else ""
    summary = f"Trained on {record['scanpaths']} scanpaths of {record['images']} images{more}"
    print(json.dumps({"out": str(out), **record}) if as_json else f"{summary}; use it with --model {out}")
