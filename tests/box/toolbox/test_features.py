"""The budget, annotations, instructions, results and call shapes of a Toolbox."""

import json

import pytest

from lzcres_cli import LzcresError, Provider, open_toolbox
from lzcres_cli.core.secrets import HIDDEN
from support.apps import mock_apps, notes_app, odd_tools
from support.servers import TICKET

pytestmark = pytest.mark.anyio
ADD, DELETE, LIST = (f"mcp__notes__{name}" for name in ("add_note", "delete_note", "list_notes"))


@pytest.fixture(scope="module")
def notes():
    with notes_app() as server:
        yield server


def opened(server, *apps, **options):
    providers = [Provider(f"cloud.lazycat.app.{app}", "default", "/mcp", app) for app in apps or ["notes"]]
    return open_toolbox(providers, TICKET, gateway=server.address, timeout=60, **options)


def use(function, **arguments):
    return {"type": "tool_use", "id": "t1", "name": function, "input": arguments}


async def test_annotations_instructions_and_structured_results(notes):
    async with opened(notes) as toolbox:
        assert (
            toolbox.instructions
            == f"Instructions for the tools mcp__notes__*:\nList before you delete. {HIDDEN}"
        )
        assert toolbox.definitions[0]["function"]["description"] == "List the notes."
        assert toolbox.annotations[LIST] == {"readOnlyHint": True}
        assert (await toolbox.call(LIST))["structuredContent"] == {"notes": ["milk", HIDDEN]}
        with pytest.raises(LzcresError, match="no tool named"):
            await toolbox.call("mcp__notes__redraw")
    async with opened(notes, deny="*") as toolbox:
        assert (toolbox.instructions, toolbox.definitions) == ("", [])


async def test_each_api_gets_its_own_shapes(notes):
    async with opened(notes, allow="add_*") as toolbox:
        function = toolbox.definitions[0]["function"]
        assert toolbox.definitions_for("responses") == [{"type": "function", **function, "strict": False}]
        assert toolbox.definitions_for("anthropic") == [
            {"name": ADD, "description": "添加一条待办事项", "input_schema": function["parameters"]}
        ]
        result = {"type": "tool_result", "tool_use_id": "t1", "content": "added x", "is_error": False}
        assert await toolbox.run(use(ADD, title="x")) == result
        assert (await toolbox.run(use(ADD)))["is_error"] and (await toolbox.run(use(LIST)))["is_error"]
        call = {
            "type": "function_call",
            "id": "f",
            "call_id": "c",
            "name": ADD,
            "arguments": '{"title": "x"}',
        }
        assert await toolbox.run(call) == {
            "type": "function_call_output",
            "call_id": "c",
            "output": "added x",
        }
        with pytest.raises(LzcresError, match="Unknown model API"):
            toolbox.definitions_for("claude")


async def test_past_the_budget_the_model_searches(notes):
    async with opened(notes, max_tools=4) as toolbox:
        assert (
            len(toolbox.definitions) == 4 and (await toolbox.run(use("search_tools", query="x")))["is_error"]
        )
    async with opened(notes, max_tools=3) as toolbox:
        assert toolbox.definitions[0]["function"]["name"] == "search_tools"
        assert (await toolbox.call("search_tools", {"query": "待办"}))["structuredContent"]["tools"][0][
            "name"
        ] == ADD
        add = use("call_tool", name=ADD, arguments={"title": "x"})
        assert (await toolbox.run(add))["content"] == "added x"
        assert toolbox.destructive(use("call_tool", name=DELETE, arguments='{"id": 1}')) == (
            DELETE,
            {"id": 1},
        )
        assert toolbox.destructive(use(DELETE, id=1)) == (DELETE, {"id": 1})
        harmless = (add, use(LIST), use("search_tools", query="x"), use("call_read_tool", name=DELETE), {})
        assert not any(map(toolbox.destructive, harmless))


async def test_renamed_arguments_and_causes():
    with mock_apps(odd=odd_tools(), down=502, locked=401) as server:
        async with opened(server, "odd", "down", "locked", max_tools=1) as toolbox:
            (found,) = (await toolbox.call("search_tools", {"query": "查找"}))["structuredContent"]["tools"]
            assert list(found["inputSchema"]["properties"]) == ["filter_id", "any"]
            answer = await toolbox.run(use(found["name"], filter_id="7"))
    assert json.loads(answer["content"]) == ["查找", {"filter[id]": "7"}]
    assert [problem.cause for problem in toolbox.problems] == ["backend-down", "unauthorized"]
