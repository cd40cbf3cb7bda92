"""foveate benchmark"""

import json
from pathlib import Path
from typing import Annotated

import typer

from foveate.cli import common
from foveate.cli import evaluation_options as scoring
from foveate.cli import training_options as fitting
from foveate.cli.common import Frame, Human, Images, Json, Seed, progress_bar

SETTINGS = (
    "gazetrain, zerogaze, absent-from-present, absent, absent-zerogaze, freeview (default: all that the data "
    "allows)."
)


def benchmark(
    human: Human,
    images: Images,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For models, predictions, tables and plots.")],
    architecture: Annotated[
        list[str] | None, typer.Option(metavar="NAME...", help="grounded (the default), gazeformer or both.")
    ] = None,
    setting: Annotated[list[str] | None, typer.Option(metavar="NAME...", help=SETTINGS)] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME...", help="The targets that ZeroGaze leaves out (default: all)."),
    ] = None,
    test: Annotated[
        list[Path] | None, typer.Option(metavar="FILE...", help="Scanpaths to test on, in place of folds.")
    ] = None,
    folds: Annotated[int, typer.Option(help="Without --test, cross-validate by image.")] = 5,
    validation: fitting.Validation = None,
    validation_share: fitting.ValidationShare = None,
    epochs: fitting.Epochs = None,
    patience: fitting.Patience = 10,
    batch_size: fitting.BatchSize = None,
    variant: fitting.Variant = None,
    width: fitting.Width = None,
    layers: fitting.Layers = None,
    device: common.Device = "auto",
    frame: Frame = None,
    cut_at_target: scoring.CutAtTarget = False,
    clusters: scoring.Clusters = None,
    labels: scoring.Labels = None,
    annotations: scoring.Annotations = None,
    min_people: scoring.MinPeople = 2,
    correct_only: scoring.CorrectOnly = False,
    max_fixations: scoring.MaxFixations = 7,
    frame_degrees: scoring.FrameDegrees = 54,
    samples: scoring.Samples = 10,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train and score models in the Gazeformer paper's settings, beside baselines. Run it again to resume.

    \b
    Examples:
      foveate benchmark --human present.json absent.json --images images --out results
      foveate benchmark --architecture gazeformer --setting gazetrain --human train.json \\
          --validation valid.json --test test.json --images images --out results
    """
    from foveate.search.evaluation import benchmark as library
    from foveate.search.evaluation.text import describe_briefly

    results = library.benchmark(
        human,
        images,
        out,
        architectures=architecture or ["grounded"],
        settings=setting or (),
        targets=target or (),
        validation=validation or (),
        test=test or (),
        folds=folds,
        samples=samples,
        seed=seed,
        training={
            "validation_share": validation_share,
            "epochs": epochs,
            "patience": patience,
            "batch_size": batch_size,
            "variants": variant,
            "width": width,
            "layers": layers,
            "device": device,
        },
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
    records = {name: result.to_dict() for name, result in results.items()}
    print(json.dumps(records) if as_json else f"{describe_briefly(records)}\n\nAll figures are in {out}.")
