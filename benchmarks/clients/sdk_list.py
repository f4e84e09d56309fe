"""The least that lists a server's tools with the official SDK."""

import sys

import anyio
from mcp import Client


async def main() -> None:
    async with Client(sys.argv[1]) as client:
        for tool in (await client.list_tools()).tools:
            print(tool.name)


anyio.run(main)
