"""Where the app listens, and whom it answers."""

import socket
import webbrowser
from contextlib import suppress
from ipaddress import ip_address
from threading import Thread
from typing import Any
from urllib.parse import urlsplit

lazy from starlette.datastructures import Headers
lazy from starlette.responses import PlainTextResponse

from swaysim.abm.errors import SwaysimError

LOOPBACK, PORT = "127.0.0.1", 8765
# The browser itself then refuses to load anything from another host.
POLICY = (
    b"default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; frame-ancestors 'self'; "
    b"form-action 'none'"
)


def listen(host: str = LOOPBACK, port: int | None = None) -> socket.socket:
    """A listening socket. With no port it takes the usual one, or any that is free."""
    if port is None:
        with suppress(SwaysimError):
            return listen(host, PORT)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port or 0), family=family)
    except (OSError, OverflowError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0].rstrip(".")
        raise SwaysimError(
            f"Cannot listen on {host}, port {port or 0}: {reason}. Choose another --port or --host."
        ) from None
    # Connections inherit this. Without it, each frame waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    """The address to open on this machine."""
    host, port = listener.getsockname()[:2]
    host = "localhost" if ip_address(host).is_unspecified else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}/"


def announce(listener: socket.socket, browser: bool) -> None:
    """Print the address, and open it if asked to."""
    print(f"swaysim is live at {url_of(listener)} (Ctrl-C stops it)", flush=True)
    if browser:  # on a thread, since some browsers return only once they are closed
        Thread(target=webbrowser.open, args=[url_of(listener)], daemon=True).start()


class OwnPagesOnly:
    """ASGI middleware that refuses other sites' pages, which a browser lets reach loopback too."""

    def __init__(self, application: Any, listener: socket.socket) -> None:
        self.application = application
        address = listener.getsockname()[0]
        self.names = {"localhost", LOOPBACK, "::1", address}
        self.any_name = not ip_address(address).is_loopback

    def allows(self, host: str, origin: str | None) -> bool:
        """Whether a request with these Host and Origin headers comes from the app's own page."""
        own_name = self.any_name or urlsplit(f"//{host}").hostname in self.names
        return own_name and (origin is None or urlsplit(origin).netloc == host)

    async def __call__(self, scope: dict, receive: Any, send: Any) -> None:
        async def send_with_policy(message: dict) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"content-security-policy", POLICY)]
            await send(message)

        headers = Headers(scope=scope)
        if self.allows(headers.get("host", ""), headers.get("origin")):
            await self.application(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            refusal = PlainTextResponse("Open the address that swaysim printed.", 403)
            await refusal(scope, receive, send)
