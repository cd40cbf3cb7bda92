"""The routes, the pages and the answers to errors, behind the guard."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser
from starlette.types import ASGIApp

from foveate import __version__
from foveate.documents.web_page import FINDING
from foveate.errors import FoveateError, InputError, first_fault, printable
from foveate.server import limits
from foveate.server.access import Access
from foveate.server.guard import PUBLIC, TOO_LARGE, Guard, refusal
from foveate.server.limits import BusyError

STATIC = Path(__file__).parent / "static"
SCRIPT = [FINDING, *(STATIC.with_name("script") / name for name in ("screen.js", "sockets.js"))]
PAGES = {"/": "search", **{f"/{name}": name for name in ("reader", "replay", "study", "layout", "docs")}}
# Windows may tell Python that a script is plain text, and browsers then refuse it.
TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
IN_MEMORY_BYTES = 20_000_000


class Refusal(BaseModel):
    error: str = Field(description="The subject, the cause and the remedy.")


def make_app(access: Access, routers: Sequence[APIRouter]) -> ASGIApp:
    # A photograph would otherwise go to disk, through a thread for each piece.
    MultiPartParser.spool_max_size = IN_MEMORY_BYTES
    app = FastAPI(
        title="Foveate",
        version=__version__,
        # FastAPI's own pages load from the internet, and its telemetry would see the gaze.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        max_body_size=limits.UPLOAD_MEGABYTES * 10**6,
        form_limits={"max_files": 2, "max_fields": 2000, "max_part_size": 10_000},
        responses={422: {"model": Refusal, "description": "Bad input."}},
    )
    for router in routers:
        app.include_router(router)
    files = {path: [STATIC / f"{name}.html"] for path, name in PAGES.items()} | {PUBLIC: SCRIPT}
    files |= {f"/static/{file.name}": [file] for file in STATIC.iterdir() if file.suffix in TYPES}
    for path, parts in files.items():
        app.add_route(path, _sender(parts), include_in_schema=False)
    for kind in FoveateError, BusyError, RequestValidationError, HTTPException:
        app.add_exception_handler(kind, _refuse)
    # Outermost, so that an allowed site can read a refusal too.
    return CORSMiddleware(
        Guard(app, access), access.origins, ["*"], ["Authorization"], allow_private_network=True
    )


def _sender(parts: Sequence[Path]) -> Callable[[Request], Awaitable[Response]]:
    content = b"\n".join(part.read_bytes() for part in parts)

    async def send(_: Request) -> Response:
        return Response(content, media_type=TYPES[parts[0].suffix])

    return send


async def _refuse(_: Request, error: Exception) -> Response:
    status, message = (
        429 if isinstance(error, BusyError) else 422 if isinstance(error, InputError) else 503,
        str(error),
    )
    if isinstance(error, RequestValidationError):
        status, message = 422, f"{first_fault(error.errors()).removeprefix('body: ')}; see /docs"
    elif isinstance(error, HTTPException):
        status = error.status_code
        message = TOO_LARGE if status == 413 else f"request: {error.detail.rstrip('.')}; see /docs"
    return refusal(status, printable(message))
