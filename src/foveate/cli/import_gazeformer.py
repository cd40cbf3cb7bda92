"""foveate import-gazeformer"""

import json
from pathlib import Path
from typing import Annotated

import typer

from foveate.cli.common import Json


def import_gazeformer(
    checkpoint: Annotated[Path, typer.Argument(metavar="CHECKPOINT", help="The authors' PyTorch file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the model.")],
    features: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Their image features, as <target>/<image>.pth.")
    ] = None,
    embeddings: Annotated[
        Path | None, typer.Option(metavar="FILE.npy", help="Their target embeddings.")
    ] = None,
    heads: Annotated[
        int | None, typer.Option(help="Attention heads, if the checkpoint does not say.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Convert a checkpoint of Gazeformer's authors, for use with their precomputed features.

    \b
    Example:
      foveate import-gazeformer gazeformer.pkg --features features --embeddings embeddings.npy --out model
    """
    from foveate.search.gazeformer import importing

    record = importing.import_gazeformer(
        checkpoint, out, features=features, embeddings=embeddings, heads=heads
    )
    amounts = f"{record['images']} images and {len(record['targets'])} targets"
    summary = f"Imported for {amounts}; use it with --model {out}"
    if features is None:
        summary = (
            f"Converted into {out}. It cannot predict until it is imported with --features and --embeddings."
        )
    print(json.dumps({"out": str(out), **record}) if as_json else summary)
