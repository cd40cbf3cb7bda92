"""The command line: options in, the library's functions, text out."""

import sys
from typing import Annotated

import typer

from foveate import __version__
from foveate.cli import relevance_study as study
from foveate.cli.benchmark import benchmark
from foveate.cli.common import ListCommand
from foveate.cli.compare import compare
from foveate.cli.evaluate import evaluate
from foveate.cli.fixations import fixations
from foveate.cli.import_gazeformer import import_gazeformer
from foveate.cli.layout import layout
from foveate.cli.predict import predict
from foveate.cli.relevance_live import live
from foveate.cli.relevance_score import score
from foveate.cli.serve import serve
from foveate.cli.train import train
from foveate.errors import FoveateError, printable
from foveate.progress import log_to_stderr

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command(context_settings={"allow_extra_args": True})(predict)
for command in compare, fixations, layout, serve, train, evaluate, benchmark, import_gazeformer:
    app.command(cls=ListCommand)(command)
relevance = typer.Typer(
    rich_markup_mode=None,
    help="""Tell which paragraphs a reader found relevant.

    \b
    Examples:
      foveate relevance score recording.tsv --layout page.json --report report.html
      foveate relevance train trials.csv --out model.json
    """,
)
for subcommand in score, live, study.features, study.train, study.evaluate, study.reproduce:
    relevance.command(cls=ListCommand)(subcommand)
app.add_typer(relevance, name="relevance")


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Predict where people look when they search a picture for anything named in words, and tell from an
    eye tracker's recording which paragraphs a reader found relevant.

    \b
    Examples:
      foveate predict kitchen.jpg "coffee mug" --plot out.png
      foveate relevance score recording.tsv --layout page.json --report report.html
      foveate fixations session.asc --plot trace.png
      foveate serve
    """
    if version or context.invoked_subcommand is None:
        print(f"foveate {__version__}" if version else context.get_help())
        raise typer.Exit


def main() -> None:
    log_to_stderr()
    try:
        sys.exit(app(prog_name="foveate", standalone_mode=False))
    except FoveateError as error:
        message = str(error)
    except typer.TyperException as error:
        message = f"{error.format_message().rstrip('.')}; see --help"
    print("error:", printable(message), file=sys.stderr)
    sys.exit(2)
