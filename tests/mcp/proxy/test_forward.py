"""The proxy without the emulator. tests/dev/test_gateway.py covers streaming and backend failures."""

import asyncio

import httpx2
from starlette.requests import Request

from lzcres_cli.mcp.proxy.forward import Destination, Proxy, request_target
from lzcres_cli.mcp.proxy.listener import listen, serving
from support.emulator import TIMEOUT, echo_backend


def test_only_the_headers_named_by_the_destination_change():
    proxy, statuses, errors = Proxy(), [], []

    async def app(scope, receive, send):
        request = Request(scope, receive)
        destination = Destination(backend.url, request_target(request), "web", {"cookie"}, {"X-Added": "1"})
        await proxy.forward(request, send, destination, statuses.append)

    async def get():
        with listen(0) as listener:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/a%2Fb?c=d"
            client = httpx2.AsyncClient(trust_env=False, timeout=TIMEOUT)
            async with serving(app, listener, errors.append), client:
                return await client.get(url, headers={"Cookie": "a=1", "X-HC-User-ID": "me"})

    with echo_backend() as backend:
        seen = asyncio.run(get()).json()
    assert (seen["path"], statuses, errors) == ("/a%2Fb?c=d", [200], [])
    assert seen["headers"].items() >= {"host": "web", "x-added": "1", "x-hc-user-id": "me"}.items()
    assert "cookie" not in seen["headers"]
