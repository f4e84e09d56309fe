"""Real agents, and a scripted model for them to talk to. Use these only inside `namespace.isolated`.

home = write(folder, CONFIGS[host])          # the user's own config, which points at the model
with scripted_model({"add_task": {"title": "Milk"}}) as model:
    output = take_turn(host, program, environment(home, path))
model.tools, model.prompt, model.results     # what the model was offered, told and given back
"""

import json
import re
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 18080  # always free in a new namespace
URL = f"http://127.0.0.1:{PORT}"
PROMPT = "Add a task."
ANSWER = "The turn is over."
PROGRAMS = {
    **{name: f"{name}/node_modules/.bin/{name}" for name in ("codex", "claude", "opencode", "openclaw")},
    "hermes": "hermes/bin/hermes",
}
TURN = {
    "codex": ["exec", "--skip-git-repo-check", PROMPT],
    "claude": ["-p", PROMPT],
    "opencode": ["run", PROMPT],
    "openclaw": ["agent", "--local", "--agent", "main", "--message", PROMPT],
    "hermes": ["chat", "--quiet", "--query", PROMPT],
}
_OPENCODE = {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": f"{URL}/v1", "apiKey": "none"},
    "models": {"m": {"tool_call": True}},
}
_OPENCLAW = {
    "baseUrl": f"{URL}/v1",
    "apiKey": "none",
    "api": "openai-completions",
    "models": [{"id": "m", "name": "m", "contextWindow": 1_000_000}],
}
CONFIGS = {
    "codex": {
        ".codex/config.toml": 'model = "m"\nmodel_provider = "scripted"\n\n'
        "[features]\nomit_skill_descriptions = false\n\n"  # by default the model sees only the names
        f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{URL}/v1"\nwire_api = "responses"\n'
    },
    "claude": {".claude.json": "{}"},
    "opencode": {
        ".config/opencode/opencode.json": json.dumps(
            {"model": "scripted/m", "provider": {"scripted": _OPENCODE}}
        )
    },
    "openclaw": {
        ".openclaw/openclaw.json": json.dumps(
            {
                "models": {"providers": {"scripted": _OPENCLAW}},
                "agents": {"defaults": {"model": {"primary": "scripted/m"}}},
                "tools": {"toolSearch": False},
                "skills": {"allowBundled": ["none"]},
            }
        )
    },
    "hermes": {
        ".hermes/config.yaml": f"model:\n  default: m\n  provider: custom\n  base_url: {URL}/v1\n"
        "  api_key: none\n  context_length: 1000000\n"
    },
}


def require_isolation():
    assert Path("/proc/net/route").read_text().splitlines()[1:] == [], "this is not an empty namespace"


def forward_port_80(address):
    """Forward the port that a .lzcx URL implies to `dev`'s gateway, until this process ends."""
    host, port = address.split(":")
    listener = socket.create_server(("", 80))

    def pump(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def accept():
        while True:
            ends = listener.accept()[0], socket.create_connection((host, int(port)))
            for pair in (ends, ends[::-1]):
                threading.Thread(target=pump, args=pair, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def environment(home, path):
    """A bare environment. There is no network here, so waiting for it only costs time."""
    return {
        "PATH": path,
        "HOME": str(home),
        "TMPDIR": str(home),
        "LANG": "C.UTF-8",
        "NO_COLOR": "1",
        "npm_config_offline": "true",
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "none",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "ENABLE_TOOL_SEARCH": "false",
        "SLASH_COMMAND_TOOL_CHAR_BUDGET": "100000",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
    }


def take_turn(host, program, env):
    """Run one turn, and return all that the agent printed."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(
        [program, *TURN[host]], env=env, cwd=env["HOME"], text=True, timeout=300, **streams
    ).stdout


@contextmanager
def scripted_model(calls=None):
    """A model that makes each call, if it is offered a tool whose name ends that way, then answers."""
    with _Model(("127.0.0.1", PORT), _Handler) as model:
        model.calls, model.tools, model.prompt, model.results = dict(calls or {}), [], "", []
        threading.Thread(target=model.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()


class _Model(ThreadingHTTPServer):
    def decide(self, request):
        """The next call as a namespace, a name and JSON arguments, or None to answer with text."""
        tools = [
            (group["name"] if "tools" in group else None, tool.get("function", tool).get("name", ""))
            for group in request.get("tools") or ()
            for tool in group.get("tools", [group])
        ]
        if not tools:  # a request for a title, for example
            return None
        if not self.tools:
            self.tools = ["__".join(filter(None, tool)) for tool in tools]
            self.prompt = "\n".join(_strings(request))
            self.max_tokens = request.get("max_tokens")
        self.results = list(_results(request.get("messages") or request["input"]))
        tools.sort(key=lambda tool: len(tool[1]))  # `write` is not `todowrite`
        for ending in list(self.calls):
            arguments = json.dumps(self.calls.pop(ending))
            if tool := next((tool for tool in tools if tool[1].endswith(ending)), None):
                return *tool, arguments
        return None


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _results(items):
    for item in items:
        if item.get("role") == "tool" or item.get("type") in ("tool_result", "function_call_output"):
            yield "\n".join(_strings(item.get("content") or item.get("output")))
        elif isinstance(item.get("content"), list):
            yield from _results(item["content"])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = re.search(r"/(responses|messages|completions)(\?|$)", self.path)
        if not api:
            self.send_error(404)
            return
        events = _APIS[api[1]](self.server.decide(request), f"call_{len(self.server.results)}")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if api[1] == "completions":
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_arguments):
        pass


def _responses(call, id):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    if call:
        item = dict(
            zip(("namespace", "name", "arguments"), call, strict=True), type="function_call", call_id=id
        )
    yield {"type": "response.created", "response": {"id": id}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": id}}


def _messages(call, id):
    usage = {"input_tokens": 1, "output_tokens": 1}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    if call:
        block = {"type": "tool_use", "id": id, "name": call[1], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": call[2]}
    message = {"id": id, "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if call else "end_turn"},
        "usage": usage,
    }
    yield {"type": "message_stop"}


def _completions(call, id):
    delta = {"role": "assistant", "content": ANSWER}
    if call:
        function = {"name": call[1], "arguments": call[2]}
        delta = {
            "role": "assistant",
            "tool_calls": [{"index": 0, "id": id, "type": "function", "function": function}],
        }
    for choice in ({"delta": delta}, {"delta": {}, "finish_reason": "tool_calls" if call else "stop"}):
        yield {
            "id": id,
            "object": "chat.completion.chunk",
            "created": 0,
            "model": "m",
            "choices": [{"index": 0, **choice}],
        }


_APIS = {"responses": _responses, "messages": _messages, "completions": _completions}
