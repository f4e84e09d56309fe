"""Whatever a server sends, the probe ends with a report that can be printed."""

import json

import anyio
from hypothesis import given
from hypothesis import strategies as st

from lzcres_cli.author.probe import run
from lzcres_cli.cli.render.probe import LivePrinter
from support.mock_mcp import HELLO, a_tool, mock, target_of

KEYS = "name version tools nextCursor code message data supported inputSchema properties required".split()  # noqa: SIM905
KEYS += ["protocolVersion", "capabilities", "serverInfo", "supportedVersions", "_meta", "prompts"]
VALUES = st.recursive(
    st.sampled_from([None, True, -32601, "", "{x}", "2026-07-28", "\ud800中", a_tool()]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=6,
)
BODIES = st.one_of(
    st.builds(lambda key, value: {key: value}, st.sampled_from(["result", "error", "id", "method"]), VALUES),
    st.builds(
        lambda key, value: {"result": HELLO | {"tools": [], key: value}}, st.sampled_from(KEYS), VALUES
    ),
    st.binary(max_size=20),
)
HEADERS = st.dictionaries(
    st.sampled_from(["Location", "Mcp-Session-Id", "Content-Encoding", "Set-Cookie", "WWW-Authenticate"]),
    st.sampled_from(
        ["", "/mcp/", "http://[", "http://xn--/", "//", "a=\xe9", "gzip", "mailto:a", "https:", "/{x}"]
    ),
    max_size=2,
)


@given(
    st.sampled_from(["*", "server/discover", "initialize", "notifications/initialized", "tools/list", "GET"]),
    st.sampled_from([200, 200, 200, 202, 302, 307, 400, 403, 404, 421]),
    st.sampled_from(["application/json", "text/event-stream", "text/html; charset=none"]),
    HEADERS,
    BODIES,
)
def test_any_reply(method, status, media_type, headers, body):
    def answer(call):
        data = body if isinstance(body, bytes) else call.envelope(**body).encode()
        data = b"data: " + data + b"\n\n" if "stream" in media_type else data
        call.send(status, data, {"Content-Type": media_type, **headers})

    with mock({method: answer}) as server:
        report = anyio.run(run.probe, target_of(server))
    LivePrinter([report], text=True, verbose=True).catch_up()
    result = json.loads(json.dumps(report.as_json(), allow_nan=False))
    assert result["ok"] or (result["cause"] and result["message"] and result["hint"])
