"""The gateway: an ASGI application that authenticates, routes and forwards each request."""

import re

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from lzcres_cli.author.dev.conversation import Tap
from lzcres_cli.author.dev.events import Emit, RequestLog
from lzcres_cli.author.dev.ingress import Ingress, identity_headers, unsupported_proxy_target
from lzcres_cli.author.dev.router import find_destination, no_backend
from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.protocol.headers import ANSWERED_BY_HEADER
from lzcres_cli.mcp.proxy.forward import Proxy, ProxyError, request_target
from lzcres_cli.mcp.proxy.websocket import UpgradableProtocol
from lzcres_cli.project.address import package_of_host

NO_BACKEND_PATH = "/.lzcres-no-backend"  # the API of a sidecar whose service has no backend
_MAX_HEAD_BYTES = 1 << 16


class Gateway:
    def __init__(self, ingress: Ingress, emit: Emit) -> None:
        self._ingress = ingress
        self._emit = emit
        self._proxy = Proxy()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        tap = Tap(scope["method"], Headers(scope=scope), receive, send)
        request = Request(scope, tap.receive)
        log = RequestLog(request.method, request.headers.get("host", ""), request_target(request))
        log.is_upkeep = tap.is_upkeep
        # A client sends a proxy the absolute URL, which takes precedence over Host.
        if absolute := re.fullmatch(r"(?i:http)://([^/?]*)/?(.*)", log.path):
            log.host = absolute[1]
            log.path = "/" + absolute[2]

        is_mcp = False

        def on_response(status: int) -> None:
            nonlocal is_mcp
            log.status = status
            is_mcp = not log.reason and tap.is_mcp()
            if not is_mcp:  # a call is logged at its end, when its result is known
                self._emit(log)

        try:
            _check_supported(request, log)
            accepted = self._ingress.accept(log.host, request.headers, proxied=bool(absolute))
            log.user = accepted.user
            await accepted.app.wait_for_instance(accepted.user)
            destination = find_destination(accepted, log)
            destination.remove_headers |= identity_headers(request.headers)
            destination.add_headers |= accepted.headers
            destination.response_headers[ANSWERED_BY_HEADER] = "app"
            await self._proxy.forward(request, tap.send, destination, on_response)
        except ProxyError as error:
            log.reason = error.reason
            on_response(error.status)
            text = f"lzcres dev: {error.reason}\n"
            response = PlainTextResponse(text, error.status, {ANSWERED_BY_HEADER: "gateway"})
            await response(scope, receive, send)
        if is_mcp:
            log.call = tap.call()
            self._emit(log)
        elif not log.status:
            log.reason = _("The client disconnected before the backend responded.")
            self._emit(log)


def _check_supported(request: Request, log: RequestLog) -> None:
    if request.method == "CONNECT" or not log.path.startswith("/"):
        log.host = ""
        raise unsupported_proxy_target()
    if log.path.startswith(NO_BACKEND_PATH):
        log.host = ""
        log.path = log.path.removeprefix(NO_BACKEND_PATH).partition("?")[0]  # may have a token
        raise no_backend()


class TunnelProtocol(UpgradableProtocol):
    """Accepts `CONNECT` to port 80 of a `.lzcx` host, and serves the requests inside the tunnel.

    Some clients, such as Node's fetch, open a tunnel even for plain HTTP.
    """

    _first_bytes: bytes | None = b""

    def data_received(self, data: bytes) -> None:
        if self._first_bytes is not None:
            data = self._first_bytes + data
            head, complete, rest = data.partition(b"\r\n\r\n")
            if b"CONNECT ".startswith(data[:8]) and not complete and len(data) < _MAX_HEAD_BYTES:
                self._first_bytes = data
                return
            self._first_bytes = None
            tunnel = re.match(rb"CONNECT ([!-~]+):80 HTTP/1\.[01](\r\n|$)", head)
            if complete and tunnel and package_of_host(tunnel[1].decode()):
                self.transport.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                data = rest
        if data:
            super().data_received(data)
