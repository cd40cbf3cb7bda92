"""foveate relevance features, train, evaluate and reproduce"""

import json
from pathlib import Path
from typing import Annotated

import typer

from foveate.cli import recording_options as reading
from foveate.cli.common import Json, progress_bar
from foveate.errors import one_of
from foveate.files import check_csv_output, check_output

Dataset = Annotated[
    Path, typer.Argument(metavar="DATASET", help="A gazeRE folder, or a table of rated trials.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same answer.")]


def features(
    dataset: Dataset,
    method: Annotated[str, typer.Option(metavar="paper|default", help="Whose features.")] = "paper",
    out: Annotated[Path | None, typer.Option(metavar="OUT.csv", help="Write them all as a table.")] = None,
    screen: reading.Screen = None,
    column: reading.Column = None,
    time_unit: reading.TimeUnit = None,
    origin: reading.Origin = None,
    as_json: Json = False,
) -> None:
    """Compute each rated paragraph's features.

    \b
    Example:
      foveate relevance features gazeRE --out features.csv
    """
    from foveate.cli.relevance_tables import describe_features
    from foveate.reading.sessions import files_of, read_dataset
    from foveate.tables import write_records

    kind = one_of("method", method, ("paper", "default"))
    sessions = read_dataset(dataset, reading.keywords(screen, column, time_unit, origin))
    if out is not None:
        check_csv_output(out, [dataset, *files_of(sessions)])
    if kind == "paper":
        from foveate.reading.paper.visits import paper_examples

        examples = paper_examples(sessions)
    else:
        from foveate.reading.default_examples import default_examples

        examples = default_examples(sessions, progress_bar)
    if out is not None:
        write_records(out, examples.to_records())
    print(json.dumps(examples.to_records()) if as_json else describe_features(examples))


def train(
    dataset: Dataset,
    out: Annotated[Path, typer.Option(metavar="MODEL.json", help="Where to write the model.")],
    screen: reading.Screen = None,
    column: reading.Column = None,
    time_unit: reading.TimeUnit = None,
    origin: reading.Origin = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Fit the default model to your own rated recordings.

    \b
    Example:
      foveate relevance train trials.csv --out model.json
    """
    from foveate.cli.relevance_tables import describe_training
    from foveate.reading.training import train_relevance

    options = reading.keywords(screen, column, time_unit, origin)
    model = train_relevance(dataset, out, seed=seed, track=progress_bar, **options)
    record = {
        kind: branch.model_dump(include={"training", "operating_points"})
        for kind, branch in model.branches.items()
    }
    print(
        json.dumps({"out": str(out), **record})
        if as_json
        else f"{describe_training(record)}\n\nUse it with --model {out}"
    )


def evaluate(
    dataset: Dataset,
    method: Annotated[
        str, typer.Option(metavar="rf|rf-smote|svc-smote|default", help="What to train.")
    ] = "default",
    protocol: Annotated[
        str, typer.Option(metavar="random|new-reader|new-reader-new-document", help="What is held out.")
    ] = "new-reader-new-document",
    screen: reading.Screen = None,
    column: reading.Column = None,
    time_unit: reading.TimeUnit = None,
    origin: reading.Origin = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Cross-validate a method, with intervals and baselines.

    \b
    Example:
      foveate relevance evaluate gazeRE --method svc-smote --protocol new-reader
    """
    from foveate.cli.relevance_tables import describe_evaluation
    from foveate.reading.evaluation import evaluate_relevance

    options = reading.keywords(screen, column, time_unit, origin)
    records = evaluate_relevance(
        dataset, method=method, protocol=protocol, seed=seed, track=progress_bar, **options
    )
    print(json.dumps(records) if as_json else describe_evaluation(records))


def reproduce(
    dataset: Annotated[Path, typer.Argument(metavar="GAZERE", help="The folder of gazeRE's readers.")],
    plots: Annotated[Path | None, typer.Option(metavar="DIR", help="Draw Figures 4 to 6 into it.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Print the tables of Barz et al. (2021) beside the published values.

    \b
    Example:
      foveate relevance reproduce gazeRE --plots figures
    """
    from foveate.cli.relevance_tables import describe_reproduction
    from foveate.reading.paper import reproduce as paper

    for name in paper.FIGURES if plots else ():
        check_output(Path(plots or "", name))
    record = paper.reproduce(dataset, plots, seed, progress_bar)
    print(json.dumps(record) if as_json else describe_reproduction(record))
