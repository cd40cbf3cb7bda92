"""What the commands share."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same answer.")]

LOG_EVERY_SECONDS = 10


def progress_bar(items: Sequence[Any], description: str) -> Iterator[Any]:
    """A bar on standard error; in a log, which cannot redraw one, a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(items, description, console=Console(stderr=True))
        return
    logged = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if done == len(items) or time.monotonic() - logged > LOG_EVERY_SECONDS:
            print(f"{description}: {done}/{len(items)}", file=sys.stderr)
            logged = time.monotonic()
