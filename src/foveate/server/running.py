"""Starting and stopping. All that can be refused is refused before the address is printed."""

import asyncio
import gc
import logging
import os
import socket
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import uvicorn

from foveate.errors import InputError, excerpt
from foveate.gaze.screen import Screen
from foveate.reading.model import RelevanceModel
from foveate.search.models import model_address
from foveate.server import jobs, limits
from foveate.server.access import Access, is_loopback
from foveate.server.app import make_app
from foveate.server.reading_routes import reading_routes, warm_up
from foveate.server.relay import Relay, Tracker, relay_routes
from foveate.server.search_routes import search_routes
from foveate.server.study_routes import study_routes
from foveate.server.worker import Worker
from foveate.study.design import Study
from foveate.study.results import Results

STOP_SECONDS = 2

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    """It ends slow jobs and connections itself, since cancelling their tasks prints tracebacks."""

    def __init__(self, config: uvicorn.Config, workers: list[Worker]) -> None:
        super().__init__(config)
        self._workers = workers

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for worker in self._workers:
            worker.close()
        for connection in self.server_state.connections:
            asyncio.get_running_loop().call_later(STOP_SECONDS, connection.transport.abort)
        await super().shutdown(sockets)


def run(
    access: Access,
    port: int,
    tracker: Tracker | None,
    screen: str | None,
    study: Path | None,
    out: Path | None,
    model: Path | None,
    device: str,
    relevance_model: Path | None,
) -> None:
    relay, relevance = Relay(Screen.checked(screen).pixels), RelevanceModel.load(relevance_model)
    search = model_address(model, device)
    with ExitStack() as stack:
        searching, replaying = (stack.enter_context(closing(Worker())) for _ in range(2))
        listener = stack.enter_context(_listen(access.host, port))
        results = None
        if study is not None:
            results = stack.enter_context(closing(Results(Study(study), out or study.parent / "results")))
        chunks = tracker and tracker()
        # The shipped model waits for the first search, so that a study needs no download.
        if model is not None or device != "auto":
            searching.call(jobs.load, search)
        warm_up(relevance)
        routers = [
            search_routes(searching, search),
            reading_routes(replaying, relevance),
            relay_routes(relay),
            study_routes(results),
        ]
        config = uvicorn.Config(
            make_app(access, routers),
            lifespan="off",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws_max_size=limits.MESSAGE_MEGABYTES * 10**6,
            ws_per_message_deflate=False,
        )
        config.load()
        # A full collection would walk all that the imports made, and pause every reader.
        gc.freeze()

        async def serve() -> None:
            stopped = threading.Event()
            thread = relay.follow(tracker, chunks, stopped) if tracker and chunks else None
            try:
                _announce(access, listener, "study" if study else "")
                await _Server(config, [searching, replaying]).serve([listener])
            finally:
                stopped.set()
                if thread:
                    thread.join(STOP_SECONDS)

        with suppress(KeyboardInterrupt):
            asyncio.run(serve())


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, ValueError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "no such host"
        raise InputError(
            f"host {excerpt(host)}, port {port}: cannot be used ({cause}); choose another --port or --host"
        ) from None
    # Or a small answer waits 40 ms for the last one's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(access: Access, listener: socket.socket, page: str) -> None:
    host, port = listener.getsockname()[:2]
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}/{page}"
    print(f"Foveate is at {address} (Ctrl+C stops it)", flush=True)
    if access.token:
        log.info("Add ?token=<your token> to that address.")
    if not is_loopback(access.host):
        log.warning("Other machines can connect, and the traffic is not encrypted.")
