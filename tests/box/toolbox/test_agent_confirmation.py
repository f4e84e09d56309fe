"""The agent template asks before a destructive tool, and tells the model what failed."""

import runpy

import httpx2
import pytest

from support.apps import install, notes_app
from support.project import REPOSITORY
from support.servers import serve


@pytest.fixture
def agent(tmp_path, monkeypatch, model):
    with notes_app() as server:
        env = {"LZCRES_ROOT": str(install(tmp_path, "notes", "broken")), "LZCRES_GATEWAY": server.address}
        for name, value in (env | model.env).items():
            monkeypatch.setenv(name, value)
        module = runpy.run_path(str(REPOSITORY / "templates/agent/app/agent.py"))
        options = {"headers": {"X-HC-User-ID": "ann"}, "timeout": 60, "trust_env": False}
        with (
            serve(module["app"]) as app,
            httpx2.Client(base_url=f"http://{app.address}", **options) as client,
        ):
            client.events, client.settings = server.events, module["chat"].__globals__
            yield client


@pytest.mark.parametrize(
    ("max_tools", "call"),
    [
        (100, 'mcp__notes__delete_note {"id": 7}'),
        (1, 'call_tool {"name": "mcp__notes__delete_note", "arguments": {"id": 7}}'),
    ],
)
def test_a_destructive_tool_runs_once_and_only_if_its_user_approves(agent, max_tools, call):
    agent.settings["MAX_TOOLS"] = max_tools

    def ask():
        confirm = agent.post("/chat", json={"message": f"run {call}"}).json()["confirm"]
        assert confirm["calls"] == [{"name": "mcp__notes__delete_note", "arguments": {"id": 7}}]
        return {"confirm": confirm["id"]}

    assert "declined" in agent.post("/chat", json=ask() | {"approve": False}).json()["reply"]
    approval = ask() | {"approve": True}
    assert agent.post("/chat", json=approval, headers={"X-HC-User-ID": "bo"}).status_code == 404
    assert agent.post("/chat", json=approval | {"approve": "no"}).status_code == 400
    assert agent.events == []
    assert agent.post("/chat", json=approval).json()["reply"] == "Done: deleted"
    assert agent.post("/chat", json=approval).status_code == 404
    assert agent.events == ["deleted 7"]


@pytest.mark.parametrize(
    ("headers", "opens"),
    [
        ({"X-HC-SOURCE": "app:cloud.lazycat.app.notes"}, False),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, False),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}, True),
    ],
)
def test_only_a_person_on_its_own_page_chats(agent, headers, opens):
    assert agent.get("/", headers=headers).status_code == (200 if opens else 403)
    assert agent.post("/chat", json={"message": "Hello"}, headers=headers).status_code == 403


def test_the_model_gets_instructions_and_failures(agent, model):
    answer = agent.post("/chat", json={"message": 'run mcp__notes__add_note {"title": "x"}'}).json()
    assert answer["reply"] == "Done: added x" and "confirm" not in answer
    prompt = model.requests[-1][2]["messages"][0]["content"]
    assert "List before you delete." in prompt and "- cloud.lazycat.app.broken: host-rejected" in prompt
