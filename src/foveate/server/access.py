"""Who may call the server."""

import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from ipaddress import ip_address

from foveate.errors import InputError, excerpt

TOKEN = re.compile(r"[A-Za-z0-9._~-]{16,200}")
ORIGIN = re.compile(r"(https?|[a-z]+-extension)://(\[[0-9a-f:]+\]|[a-z0-9._-]+)(:\d{1,5})?")
USUAL_PORTS = {"http": ":80", "https": ":443"}


@dataclass(frozen=True)
class Access:
    host: str
    token: str | None
    origins: tuple[str, ...]

    @classmethod
    def checked(cls, host: str, token: str | None, origins: Sequence[str]) -> "Access":
        make = 'python -c "import secrets; print(secrets.token_urlsafe())"'
        if token is None and not is_loopback(host):
            raise InputError(
                f"host {excerpt(host)}: lets other machines in, so it needs a token; set FOVEATE_TOKEN to "
                f"the output of: {make}"
            )
        if token is not None and not TOKEN.fullmatch(token):
            raise InputError(f"token: needs 16 to 200 letters, digits or ._~-; make one with: {make}")
        return cls(host, token, tuple(map(_origin, origins)))

    def foreign(self, headers: Mapping[str, str], *, is_page: bool) -> str | None:
        """Why a request is another site's doing, if it is. Any site may link to a page."""
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # A site can point its own name at 127.0.0.1, but then has no token.
        if self.token is None and not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
            return f"host {excerpt(host)}: is not this machine; call it as 127.0.0.1 or localhost"
        if origin is None:
            if headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_page:
                return "request: comes from another site's page; start the server with --allow-origin"
        elif origin not in (f"http://{host}", f"https://{host}", *self.origins):
            return f"origin {excerpt(origin, 80)}: is not allowed; start the server with --allow-origin"
        return None

    def opens_with(self, *offered: str) -> bool:
        token = self.token
        return token is None or any(secrets.compare_digest(each.encode(), token.encode()) for each in offered)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _origin(text: str) -> str:
    """As a browser sends it. "null" and "*" would be every site."""
    match = ORIGIN.fullmatch(text.strip().lower().removesuffix("/"))
    if not match:
        raise InputError(
            f"origin {excerpt(text)}: is not one site; give its scheme, host and port, as in http://localhost:3000"
        )
    return match[0].removesuffix(USUAL_PORTS.get(match[1], ""))
