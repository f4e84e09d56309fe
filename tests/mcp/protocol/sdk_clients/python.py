"""Reads cases from standard input, and prints whether the installed Python SDK's client accepts each."""

import json
import logging
import sys

import anyio
from mcp import ClientSession, types
from mcp.shared.message import SessionMessage
from pydantic import TypeAdapter

MESSAGE = TypeAdapter(types.JSONRPCMessage)
REQUESTS = {
    "tools/list": lambda session: session.list_tools(),
    "resources/list": lambda session: session.list_resources(),
    "resources/templates/list": lambda session: session.list_resource_templates(),
    "prompts/list": lambda session: session.list_prompts(),
    "tools/call": lambda session: session.call_tool("t"),
}


async def answer(requests, replies, results):
    async for each in requests:
        request = each.message.model_dump()
        if "id" in request:
            reply = {"jsonrpc": "2.0", "id": request["id"], "result": results[request["method"]]}
            await replies.send(SessionMessage(MESSAGE.validate_python(reply)))


async def accepts(method, results):
    to_server, requests = anyio.create_memory_object_stream(8)
    replies, from_server = anyio.create_memory_object_stream(8)
    accepted = True
    async with anyio.create_task_group() as group, ClientSession(from_server, to_server) as session:
        group.start_soon(answer, requests, replies, results)
        try:
            await (session.initialize() if "initialize" in results else session.discover())
            if method in REQUESTS:
                await REQUESTS[method](session)
        except Exception:
            accepted = False
        group.cancel_scope.cancel()
    return accepted


async def main():
    logging.disable()
    print(json.dumps([await accepts(**case) for case in json.load(sys.stdin)]))


anyio.run(main)
