"""foveate serve"""

from pathlib import Path
from typing import Annotated

import typer

from foveate.cli import common
from foveate.cli import recording_options as reading


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="With 0, any that is free.")] = 8000,
    host: Annotated[str, typer.Option(help="Any but a loopback address needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(envvar="FOVEATE_TOKEN", help="What every request must carry; or FOVEATE_TOKEN."),
    ] = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL...", help="Sites whose pages may call it and get gaze.")
    ] = None,
    study: Annotated[Path | None, typer.Option(metavar="STUDY.toml", help="Run this study.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For its data (default: results, beside it).")
    ] = None,
    lsl: reading.Lsl = None,
    lsl_channels: reading.LslChannels = None,
    lsl_network: reading.LslNetwork = False,
    screen: reading.Screen = None,
    origin: reading.Origin = None,
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="A search model.")] = None,
    device: common.Device = "auto",
    relevance_model: reading.Model = None,
) -> None:
    """Start the web app and its API: search, the adaptive reader, replays, studies and layouts.

    \b
    Examples:
      foveate serve
      foveate serve --lsl auto --screen 1920x1080 --study study.toml
      foveate serve --allow-origin http://localhost:3000
    """
    from foveate.errors import InputError
    from foveate.server.access import Access

    access = Access.checked(host, token, allow_origin or [])
    tracker = reading.lsl_source(lsl, screen, origin, lsl_channels, lsl_network)
    if out is not None and study is None:
        raise InputError(f"{out}: --out is for a study's data; add --study STUDY.toml")
    if origin is not None and tracker is None:
        raise InputError("origin: is that of an LSL stream's gaze; to let a site in, use --allow-origin")

    from foveate.server.running import run

    run(access, port, tracker, screen, study, out, model, device, relevance_model)
