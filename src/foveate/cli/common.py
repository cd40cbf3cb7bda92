"""What the commands share."""

import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same answer.")]

Device = Annotated[
    str, typer.Option(metavar="auto|cpu|cuda", help="Where the networks run; auto is the CPU.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="With --trials: let the workers of this Dask scheduler do it."),
]

Human = Annotated[
    list[Path],
    typer.Option(
        metavar="FILE...", help="People's scanpaths: COCO-Search18's JSON, or a table of fixations."
    ),
]
Images = Annotated[Path, typer.Option(metavar="DIR", help="The images, flat or in a folder per target.")]
Frame = Annotated[
    str | None, typer.Option(metavar="WxH", help="The frame of people's coordinates, if not the images' own.")
]

LOG_EVERY_SECONDS = 10


class ListCommand(TyperCommand):
    """An option whose metavar ends in "..." takes all the values up to the next option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lists = {
            name for option in self.params if (option.metavar or "").endswith("...") for name in option.opts
        }
        spread: list[str] = []
        option = None
        for argument in args:
            if argument.startswith("-"):
                option = argument.partition("=")[0]
            elif option in lists and spread[-1] != option:
                spread.append(option)
            spread.append(argument)
        return super().parse_args(ctx, spread)


def progress_bar(items: Sequence[Any], description: str) -> Iterator[Any]:
    """A bar on standard error; in a log, which cannot redraw one, a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(items, description, console=Console(stderr=True), transient=True)
        return
    logged = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if time.monotonic() - logged > LOG_EVERY_SECONDS:
            print(f"{description}: {done}/{len(items)}", file=sys.stderr)
            logged = time.monotonic()
