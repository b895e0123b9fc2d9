"""Who may read and write, and what a browser may do with a page."""

import ipaddress
import re
import secrets
import socket
from collections.abc import Iterable
from dataclasses import dataclass, field

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 16_384
MAX_ADDRESS_BYTES = 4096
_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::\d+)?")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip", "via")
_RESPONSE_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-cache",
}


@dataclass(frozen=True, slots=True)
class Access:
    is_loopback: bool
    host_names: frozenset[str]
    writable: bool
    # Every user of the machine can reach loopback; only the one who started the site is shown this.
    token: str = field(default_factory=lambda: secrets.token_urlsafe(16), repr=False)

    @classmethod
    def of(cls, address: str, other_names: Iterable[str] = (), *, read_only: bool = False) -> "Access":
        """For a socket bound to an IP address. A name of its own means that others reach it, by a proxy if need be."""
        is_loopback = ipaddress.ip_address(address).is_loopback
        names = {name.lower() for name in other_names}
        writable = is_loopback and not names and not read_only
        own_names = {"localhost"} if is_loopback else {"localhost", socket.gethostname().lower()}
        return cls(is_loopback, frozenset(names | own_names), writable)

    def link(self, address: str) -> str:
        """The site's first page. A browser sends no fragment, and site.js takes the token from there."""
        return f"{address}/#token={self.token}" if self.writable else f"{address}/"

    def answers_to(self, host_header: str) -> bool:
        """Another site can point its own name at this machine, but cannot have an IP address of it as its name."""
        if not (match := _HOST.fullmatch(host_header.lower())):
            return False
        host = match["v6"] or match["name"]
        try:
            return ipaddress.ip_address(host).is_loopback or not self.is_loopback
        except ValueError:
            return host in self.host_names


class Guard:
    """Middleware that refuses a request before any page sees it."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        app = PlainTextResponse(*refusal) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[str, int] | None:
        headers = Headers(scope=scope)
        if not self._access.answers_to(headers.get("host", "")):
            return "This server does not go by that name. Start it with --allow-host NAME.", 421
        if len(scope["path"]) + len(scope["query_string"]) > MAX_ADDRESS_BYTES:
            return f"An address may have {MAX_ADDRESS_BYTES:,} bytes.", 414
        if scope["method"] in ("GET", "HEAD"):
            if headers.get("sec-fetch-site") in ("cross-site", "same-site") and (
                headers.get("sec-fetch-dest") != "document"
            ):
                return "Other sites may link to these pages, but not load them.", 403
            return None
        if not self._access.writable or any(name in headers for name in _PROXY_HEADERS):
            return "This site is read-only. To label stars, run `wvsdb serve` on loopback.", 403
        if (
            headers.get("origin") != f"http://{headers['host']}"
            or headers.get("sec-fetch-site", "same-origin") != "same-origin"
        ):
            return "Only this site's own pages may change anything.", 403
        if not secrets.compare_digest(
            headers.get("authorization", "").encode(), f"Bearer {self._access.token}".encode()
        ):
            return "Not saved. To label, open the link that `wvsdb serve` printed when it last started.", 403
        length = headers.get("content-length", "")
        if "transfer-encoding" in headers or not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            return f"A request must state its length, of up to {MAX_BODY_BYTES:,} bytes.", 413
        return None
