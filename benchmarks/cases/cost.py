"""What a model pays to use real Gitea and Mailpit, through providers that nobody has edited."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import httpx2
from measure import Case, benchmark, verdict

import programs
from support import real_apps
from support.box import app_project, succeeds
from support.servers import wait_until
from support.serving import Served, served, text_of


class Task(NamedTuple):
    request: str
    tool: str
    arguments: dict[str, Any]
    answer: str  # text that the result must have
    path: str = ""  # the same request to the API itself, for a list
    limit: float | None = None  # of the result's bytes over the API's


REPO = {"owner": "alice", "repo": "home"}
ISSUE = REPO | {"index": 7}
GITEA_TASKS = [
    Task("show open issues", "issue_list_issues", REPO, "Fix the tap 29", "/repos/alice/home/issues", 0.15),
    Task("list my repositories", "user_current_list_repos", {}, "recipes-9", "/user/repos", 0.15),
    Task("open an issue", "issue_create_issue", REPO | {"title": "Paint"}, "Paint"),
    Task("comment on an issue", "issue_create_comment", ISSUE | {"body": "Ordered"}, "Ordered"),
    Task("关闭一个工单", "issue_edit_issue", ISSUE | {"state": "closed"}, '"closed"'),
    Task("read a file", "repo_get_raw_file", REPO | {"filepath": "README.md"}, "# home"),
    Task("archive a repository", "repo_edit", REPO | {"archived": True}, '"archived":true'),
]
MAILPIT_TASKS = [
    Task("show my mail", "get_messages", {}, "Water bill 29", "/api/v1/messages", 0.45),
    Task(
        "find the water bill",
        "search",
        {"query": "Water"},
        "Water bill 0",
        "/api/v1/search?query=Water",
        0.45,
    ),
    Task("read the latest message", "get_message", {"ID": "latest"}, "is due"),
]
BODY = "The payment for this month is due on the first. Please check the amount before you pay. " * 3


class Apps(ExitStack):
    """Starts apps for `real_apps`. The benchmarks already have a network and a home of their own."""

    def __init__(self, home: Path) -> None:
        super().__init__()
        self.home = home

    def run(self, *command: object, env: dict[str, str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, env=os.environ | env, capture_output=True, text=True)

    def start(self, *command: object, port: int, env: dict[str, str] | None = None) -> None:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = self.enter_context(subprocess.Popen(command, env=os.environ | (env or {}), **quiet))
        self.callback(process.terminate)
        wait_until(
            lambda: f":{port:04X} " in Path("/proc/net/tcp").read_text() + Path("/proc/net/tcp6").read_text(),
            "the app",
        )

    def provider(self, document: bytes, api: str, token: str) -> Served:
        project = app_project(self.home / str(httpx2.URL(api).port))
        (project / "api.json").write_bytes(document)
        succeeds("add", "mcp", "default", "--openapi", "api.json", cwd=project)
        text = (project / "content/default.server.yml").read_text("utf-8")
        return self.enter_context(served(project, text, "--api", api, token=token))


def row(task: Task, sidecar: Served, api: httpx2.Client) -> str:
    """A model searches if the tool is not listed, and then calls it."""
    listed = [tool["name"] for tool in sidecar.post("tools/list").json()["result"]["tools"]]
    found = "listed"
    search = ""
    if task.tool not in listed:
        search = text_of(sidecar.call("search_tools", {"query": task.request}))
        names = [tool["name"] for tool in json.loads(search)["tools"]]
        found = str(names.index(task.tool) + 1) if task.tool in names else "MISSED"
    result = text_of(sidecar.call(task.tool, task.arguments))
    assert task.answer in result, (task, result)
    size = len(result.encode())
    cells = [task.request, found, 2 if search else 1, len(search.encode()), size, "", ""]
    if task.path:
        whole = len(api.get(task.path).content)
        cells[-2:] = whole, f"{size / whole:.2f}, {verdict(size / whole, task.limit)}"
    return "| " + " | ".join(map(str, cells)) + " |"


@benchmark("gitea", "mailpit", needs_peers=True)
def cost(folder: Path) -> Iterator[Case]:
    """What a model pays for household tasks"""
    lines = ["| Request | Rank | Calls | Search bytes | Result bytes | API bytes | Ratio |", "|---" * 7 + "|"]
    with Apps(folder) as apps:
        token = real_apps.start_gitea(apps, programs.TOOLS / "gitea/bin/gitea")
        url = "http://127.0.0.1:3000/api/v1"
        gitea = apps.enter_context(httpx2.Client(base_url=url, headers={"Authorization": f"token {token}"}))
        for name in ("home", *(f"recipes-{number}" for number in range(19))):
            gitea.post("/user/repos", json={"name": name, "description": "For the house", "auto_init": True})
        for number in range(30):
            gitea.post("/repos/alice/home/issues", json={"title": f"Fix the tap {number}", "body": BODY})
        sidecar = apps.provider(httpx2.get("http://127.0.0.1:3000/swagger.v1.json").content, url, token)
        lines += [row(task, sidecar, gitea) for task in GITEA_TASKS]

        real_apps.start_mailpit(apps, programs.TOOLS / "mailpit/bin/mailpit")
        url = "http://127.0.0.1:8025"
        mailpit = apps.enter_context(httpx2.Client(base_url=url))
        people = {"From": {"Email": "water@example.com"}, "To": [{"Email": "alice@example.com"}]}
        for number in range(30):
            mailpit.post("/api/v1/send", json=people | {"Subject": f"Water bill {number}", "Text": BODY})
        sidecar = apps.provider(mailpit.get("/api/v1/swagger.json").content, url, token)
        lines += [row(task, sidecar, mailpit) for task in MAILPIT_TASKS]
    yield Case([], note=lambda: "\n".join(lines))
