"""The gate that every request and socket passes, before any of its body is read."""

from collections import Counter

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foveate.server import limits
from foveate.server.access import Access
from foveate.server.limits import BusyError, Rate

COOKIE = "foveate_token"
PUBLIC = "/foveate.js"
POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)
HEADERS = [
    (b"content-security-policy", POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]
TOO_LARGE = f"upload: is over the limit of {limits.UPLOAD_MEGABYTES} MB; send a smaller one"
AT_ONCE = {"http": (limits.REQUESTS_AT_ONCE, "requests"), "websocket": (limits.SOCKETS, "sockets")}


def refusal(status: int, error: str) -> Response:
    return JSONResponse({"error": error}, status, {"Retry-After": "1"} if status == 429 else None)


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._rate, self._open = Rate(limits.REQUESTS_PER_SECOND, "requests"), Counter[str]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (kind := scope["type"]) == "lifespan":
            return await self._app(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *HEADERS]
            await send(message)

        if answer := self._answer(HTTPConnection(scope)):
            return await answer(scope, receive, with_headers)
        self._open[kind] += 1
        try:
            return await self._app(scope, receive, with_headers)
        finally:
            self._open[kind] -= 1

    def _answer(self, connection: HTTPConnection) -> Response | None:
        """None lets it through."""
        scope, headers = connection.scope, connection.headers
        is_page = scope.get("method") in ("GET", "HEAD") and not scope["path"].startswith("/api/")
        if reason := self._access.foreign(headers, is_page=is_page):
            return refusal(403, reason)
        in_address = connection.query_params.get("token", "")
        offered = headers.get("authorization", "").rpartition(" ")[2], connection.cookies.get(COOKIE, "")
        if scope["path"] != PUBLIC and not self._access.opens_with(in_address, *offered):
            return refusal(
                401, "token: is missing or wrong; add ?token=... or the header Authorization: Bearer"
            )
        if is_page and self._access.token and self._access.opens_with(in_address):
            # Out of the address bar, and into a cookie for the page's own calls.
            moved = RedirectResponse("/" + scope["path"].lstrip("/\\"), 303)
            moved.set_cookie(COOKIE, in_address, httponly=True, samesite="lax")
            return moved
        if int(headers.get("content-length", 0)) > limits.UPLOAD_MEGABYTES * 10**6:
            return refusal(413, TOO_LARGE)
        most, what = AT_ONCE[scope["type"]]
        if self._open[scope["type"]] >= most:
            return refusal(429, f"{what}: over the limit of {most} at once; wait for others to end")
        try:
            self._rate.take()
        except BusyError as error:
            return refusal(429, str(error))
        return None
