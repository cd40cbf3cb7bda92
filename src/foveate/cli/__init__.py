"""The command line: options in, the library's functions, text out."""

import logging
import sys
from typing import Annotated

import typer

from foveate import __version__
from foveate.cli.benchmark import benchmark
from foveate.cli.common import ListCommand
from foveate.cli.evaluate import evaluate
from foveate.cli.fixations import fixations
from foveate.cli.import_gazeformer import import_gazeformer
from foveate.cli.predict import predict
from foveate.cli.train import train
from foveate.errors import FoveateError, printable

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command(context_settings={"allow_extra_args": True})(predict)
for command in fixations, train, evaluate, benchmark, import_gazeformer:
    app.command(cls=ListCommand)(command)


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Predict where people look when they search a picture for anything named in words, and find the
    fixations in an eye tracker's recording.

    \b
    Examples:
      foveate predict kitchen.jpg "coffee mug" --plot out.png
      foveate fixations session.asc --plot trace.png
    """
    if version or context.invoked_subcommand is None:
        print(f"foveate {__version__}" if version else context.get_help())
        raise typer.Exit


def main() -> None:
    log = logging.getLogger("foveate")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    try:
        sys.exit(app(prog_name="foveate", standalone_mode=False))
    except FoveateError as error:
        message = str(error)
    except typer.TyperException as error:
        message = f"{error.format_message().rstrip('.')}; see --help"
    print("error:", printable(message), file=sys.stderr)
    sys.exit(2)
