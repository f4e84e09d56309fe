"""What the user's requests reach: checks the user, takes the ticket, and forwards the rest to the agent."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import Receive, Scope, Send

from lzcres_cli.box.relay.agent import AgentProcess
from lzcres_cli.box.relay.callers import check_person, check_site
from lzcres_cli.box.relay.owner import Owner
from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.mcp.client.connection import MAX_TICKET
from lzcres_cli.mcp.proxy.forward import Destination, Proxy, ProxyError, request_target
from lzcres_cli.mcp.proxy.listener import LOOPBACK
from lzcres_cli.mcp.server.http_request import HttpError, HttpRequest
from lzcres_cli.project.address import TICKET_HEADER

# Some proxies join repeated Cookie headers with a comma.
_LOGIN_COOKIE = re.compile(rb"(^|[;,])\s*hc-auth-token\s*=[^;]*", re.IGNORECASE)
_CREDENTIALS = {TICKET_HEADER.lower(), "lzc-api-auth-token"}


@dataclass(slots=True)
class Front:
    """An ASGI application. `prepare` gets each request's ticket, and returns when the tools are ready."""

    owner: Owner
    agent: AgentProcess
    prepare: Callable[[str | None], Awaitable[None]]
    log: Callable[[LzcresError], None]
    allow_apps: bool
    first_page: str | None  # where a browser that opens `/` is sent
    active: int = 0  # requests in progress
    _proxy: Proxy = field(default_factory=Proxy)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.active += 1
        try:
            await self.prepare(self._admit(HttpRequest(scope, receive)))
            request = Request(_without_credentials(scope), receive)
            if self.first_page and _opens_the_app(request):
                await RedirectResponse(self.first_page, 302)(scope, receive, send)
            else:
                await self._forward(request, send)
        except (HttpError, ProxyError) as error:
            await PlainTextResponse(f"lzcres relay: {error}\n", error.status)(scope, receive, send)
        finally:
            self.active -= 1

    def _admit(self, request: HttpRequest) -> str | None:
        """Return the request's ticket, if it has one. Raises HttpError unless it comes from the owner."""
        user = request.header("X-HC-User-ID")
        ticket = request.header(TICKET_HEADER)
        if not user:
            message = _(
                "The request has no X-HC-User-ID header. "
                "Send it through the box or `lzcres dev`, and keep this path out of `public_path`."
            )
            raise HttpError(401, message)
        if not self.allow_apps:
            check_person(request)
        check_site(request)
        if ticket and (len(ticket) > MAX_TICKET or not re.fullmatch(r"[ -~]+", ticket)):
            raise HttpError(400, _("The X-HC-USER-TICKET header is not a valid ticket."))
        try:
            admitted = self.owner.admits(user)
        except OSError as error:
            message = _(
                "Cannot store the relay's user in {path:.200}: {reason!s}.",
                path=self.owner.path,
                reason=os_reason(error),
            )
            self.log(LzcresError(message))
            raise HttpError(500, message) from None
        if not admitted:
            message = _(
                "This agent belongs to another user. To give each user an agent of their own, "
                "set `multi_instance: true` under `application` in the app's manifest."
            )
            raise HttpError(403, message)
        return ticket or None

    async def _forward(self, request: Request, send: Send) -> None:
        # The agent compares Host with Origin, and builds its links from it.
        host = request.headers.get("host") or f"{LOOPBACK}:{self.agent.port}"
        for last_try in (False, True):
            destination = Destination(await self.agent.origin(), request_target(request), host)
            try:
                await self._proxy.forward(request, send, destination, lambda _status: None)
                return
            except ProxyError as error:
                self.agent.unreachable()
                if last_try or error.sent:
                    raise


def _opens_the_app(request: Request) -> bool:
    is_page = request.method == "GET" and "text/html" in request.headers.get("Accept", "")
    return is_page and request_target(request) == "/"


def _without_credentials(scope: Scope) -> Scope:
    headers = []
    for name, value in scope["headers"]:
        if name == b"cookie":
            value = _LOGIN_COOKIE.sub(b"", value).strip(b"; \t")
            if not value:
                continue
        if name.decode().replace("_", "-") not in _CREDENTIALS:
            headers.append((name, value))
    return {**scope, "headers": headers}
