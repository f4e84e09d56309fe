"""Real servers of other SDKs, with the printed Host fix applied; and the clients that our rules cite."""

import json
import os
import shlex
import subprocess
from contextlib import ExitStack

import anyio
import pytest

from lzcres_cli.box.call.arguments import read_given
from lzcres_cli.box.call.run import call_tool
from lzcres_cli.lint.rules.catalog import all_rules
from support.mock_mcp import HELLO, a_tool, listing, mock, probe, rules_of, target_of
from support.servers import free_port, serve_command

pytestmark = pytest.mark.extra

MCP_1 = """
from mcp.server.fastmcp import FastMCP
from mcp.server.transport_security import TransportSecuritySettings
server = FastMCP("one", port=PORT, log_level="ERROR", HOST_FIX)
@server.tool(description="Add two numbers.")
def add(a: int, b: int) -> int: return a + b
server.run("streamable-http")
"""
FASTMCP = """
from fastmcp import FastMCP
server = FastMCP("fast")
@server.tool(description="Add two numbers.")
def add(a: int, b: int) -> int: return a + b
server.run("http", host="127.0.0.1", port=PORT, show_banner=False, log_level="error")
"""
TYPESCRIPT = """
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";
const app = HOST_FIX;
app.post("/mcp", async (request, response) => {
  const server = new McpServer({ name: "ts", version: "1" });
  const about = { description: "Add two numbers.", inputSchema: { a: z.number(), b: z.number() } };
  server.registerTool("add", about, ({ a, b }) => ({ content: [{ type: "text", text: `${a + b}` }] }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
});
app.listen(PORT, "127.0.0.1");
"""
TYPESCRIPT_CLIENT = """
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
const verdicts = [];
for (const url of process.argv.slice(1)) {
  const client = new Client({ name: "ts", version: "1" });
  const transport = new StreamableHTTPClientTransport(new URL(url));
  const listed = client.connect(transport).then(() => client.listTools());
  verdicts.push(await listed.then(() => true, () => false));
  await client.close();
}
console.log(JSON.stringify(verdicts));
"""


@pytest.fixture(params=["mcp1", "fastmcp", "ts-sdk"])
def start(request, tool):
    """Starts the server with its defaults, or with a line that the probe printed."""

    def start(fix=None):
        port, env = free_port(), {**os.environ, "FASTMCP_CHECK_FOR_UPDATES": "off"}
        if request.param == "ts-sdk":
            script = TYPESCRIPT.replace("HOST_FIX", fix or "createMcpExpressApp()")
            command = [tool("node/bin/node"), "--input-type=module", "-e"]
        else:
            script = MCP_1.replace("HOST_FIX", fix or "") if request.param == "mcp1" else FASTMCP
            command = [tool(f"{request.param}/bin/python"), "-c"]
        if request.param == "fastmcp" and fix:
            env.update(word.split("=", 1) for word in shlex.split(fix))
        command.append(script.replace("PORT", str(port)))
        return serve_command(command, port, cwd=tool(request.param), env=env)

    return start


def test_the_printed_host_fix_works(start):
    with start() as server:
        rejected = probe(server)
        assert rules_of(probe(server, url=server.url())) == ["tool-no-annotations", "server-host-guard"]
    assert rejected["cause"] == "host-rejected"
    with start(rejected["hint"].splitlines()[1].strip()) as server:
        for report in (probe(server), probe(server, url=server.url())):
            assert (report["cause"], report["tools"][0]["name"]) == (None, "add")
            assert rules_of(report) == ["tool-no-annotations"]
        result = anyio.run(call_tool, target_of(server), "add", read_given(["a=1", "b=2"], None), print)
    assert result.result["content"][0]["text"] == "3"


def typescript_accepts(tool, cases):
    with ExitStack() as stack:
        servers = [stack.enter_context(mock(handlers)) for handlers in cases]
        command = [
            tool("node/bin/node"),
            "--input-type=module",
            "-e",
            TYPESCRIPT_CLIENT,
            *(s.url() for s in servers),
        ]
        done = subprocess.run(command, cwd=tool("ts-sdk"), capture_output=True, text=True, check=True)
        return list(zip(json.loads(done.stdout), map(probe, servers), strict=True))


def test_a_tool_list_is_an_error_exactly_when_the_typescript_client_rejects_it(tool):
    lists = [json.loads(rule.bad["tools.json"]) for rule in all_rules().values() if rule.scope == "tool"]
    fields = [
        {key: None} for key in ("description", "title", "annotations", "outputSchema", "icons", "_meta")
    ]
    fields += [{"annotations": {"readOnlyHint": "yes"}}, {"annotations": {"other": 1}}, {"other": None}]
    schemas = [{"properties": None}, {"properties": []}, {"required": None}, {"required": [1]}]
    schemas += [{"$defs": {"unused": {"type": "str"}}}]
    arguments = [True, {"$ref": "#/$defs/Gone"}, {"type": "str"}, {"type": None}, {"title": 1}, {"enum": "a"}]
    arguments += [{"exclusiveMinimum": True}, {"maximum": "9"}, {"type": "array", "items": [{}]}]
    arguments += [{"required": True}, {"required": ["a", "a"]}, {"type": ["null", "null"]}]
    schemas += [{"properties": {"a": argument}} for argument in arguments]
    fields += [{key: {"type": "object", **s}} for key in ("inputSchema", "outputSchema") for s in schemas]
    lists += [[a_tool(**changes)] for changes in fields]
    verdicts = typescript_accepts(tool, [listing(*tools) for tools in lists])
    differing = [f"{accepted} {report['tools']}" for accepted, report in verdicts if accepted != report["ok"]]
    assert not differing, "\n".join(differing)


def test_the_typescript_client_rejects_the_handshakes_that_we_warn_of(tool):
    changes = [{"serverInfo": {"name": "a"}}, {"capabilities": None}, {"protocolVersion": "1.0"}]
    cases = [{"initialize": lambda call, change=change: HELLO | change} for change in changes]
    cases.append({"notifications/initialized": lambda call: call.send(400)})
    for accepted, report in typescript_accepts(tool, cases):
        assert (accepted, set(rules_of(report))) == (False, {"server-handshake"})
