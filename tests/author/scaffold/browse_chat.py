"""Runs under `lzcres dev` in a network namespace: uses the chat template's page in Chromium."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from support.agents import PORT
from support.browser import app_page

REPLY = """**好了** <img src=x onerror="document.title='owned'"> [a](javascript:alert(1)) ![b](http://a.invalid/b)

- one `<b>`
- two

| a | b |
|---|---|
| 1 | 2 |
"""
CALLS = [("mcp__todo__add_task", '{"title": "<i>牛奶</i>"}'), ("mcp__todo__delete_task", '{"task_id": 1}')]
TURNS = [
    {"tool_calls": [{"function": {"name": name, "arguments": text}} for name, text in CALLS]},
    {"content": REPLY},
]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": TURNS.pop(0)}]}).encode())


threading.Thread(target=HTTPServer(("127.0.0.1", PORT), Model).serve_forever, daemon=True).start()
with app_page("chat") as page:
    page.get_by_placeholder("输入消息").fill("记一下")
    page.get_by_role("button", name="发送").click()
    page.get_by_role("button", name="取消").click()
    page.locator("section").wait_for()
    tags = page.eval_on_selector_all("section *, details i", "nodes => nodes.map((node) => node.localName)")
    steps = page.locator("summary").all_inner_texts()
    print(
        json.dumps({"title": page.title(), "steps": steps, "tags": tags, "text": page.inner_text("section")})
    )
