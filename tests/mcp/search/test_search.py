"""Search and the budget, without a server."""

import json
from dataclasses import replace

import pytest

from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.toolset import Budget, Toolset


def tool(name, description="", read_only=False, pinned=False, **more):
    definition = {"name": name, "description": description, "inputSchema": {"type": "object"}, **more}
    return ServedTool(definition | {"annotations": {"readOnlyHint": read_only}}, "notes", pinned=pinned)


TOOLS = [
    tool("get_note_history", "Get a note. Get note. Get the note's history.", read_only=True),
    tool("get_note", read_only=True, pinned=True),
    tool("todo__a", "把待办事项标记为已完成"),
    tool("todo__b", "查询今天的天气预报"),
    tool("widget", "Delete everything.", pinned=True, _meta={"ui": {"visibility": ["app"]}}),
]


def toolset(budget):
    return Toolset(TOOLS, budget, {"notes": "Your notes."})


def test_the_budget_counts_only_offered_tools():
    assert len(toolset(Budget(4)).listed) == 4 and not toolset(Budget(4)).over_budget
    for budget in (Budget(3), Budget(4, max_bytes=200)):
        listed = toolset(budget).listed
        assert [each["name"] for each in listed] == [
            "search_tools",
            "call_read_tool",
            "call_tool",
            "get_note",
        ]
        assert "notes (Your notes)" in listed[0]["description"]


def test_ui_only_tools_are_never_found_or_run():
    name, tools = "widget", toolset(Budget(1))
    assert tools.resolve(name, {}) is None and tools.resolve("call_tool", {"name": name})["isError"]
    assert not tools.search(f"{name} everything") and f"`{name}`" not in tools.unknown(name + "s")


def test_the_calling_tools():
    tools = toolset(Budget(1))
    assert tools.resolve("call_read_tool", {"name": "get_note"}) == (TOOLS[1], {})
    assert tools.resolve("call_tool", {"name": "todo__a", "arguments": '{"a": 1}'}) == (TOOLS[2], {"a": 1})
    assert tools.resolve("todo__a", {}) == (TOOLS[2], {})
    for arguments in (
        {"name": "todo__a"},
        {"name": "call_tool"},
        {"name": "get_note", "id": 1},
        {"name": []},
    ):
        assert tools.resolve("call_read_tool", arguments)["isError"]


@pytest.mark.parametrize(
    ("query", "first"),
    [("get_note", "get_note"), ("B", "todo__b"), ("明天天气怎么样", "todo__b"), ("finish a task", "todo__a")],
)
def test_the_first_match(query, first):
    result = toolset(Budget(1)).resolve("search_tools", {"query": query, "limit": 1})
    (found,) = result["structuredContent"]["tools"]
    assert found["name"] == first and found.keys() == {"name", "description", "inputSchema", "annotations"}
    assert json.loads(result["content"][0]["text"]) == result["structuredContent"]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("which alarms are there", "alarm_overview"),
        ("turn the alarm off", "disable_alarm"),
        ("bring back an alarm", "restore_alarm"),
    ],
)
def test_questions_and_phrases(query, first):
    names = ("enable_alarm", "disable_alarm", "restore_alarm", "alarm_overview")
    tools = Toolset([tool(name, read_only=name == "alarm_overview") for name in names], Budget())
    assert tools.search(query)[0].name == first


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("which covers are there", "list_covers"),
        ("pick a cover", "select_cover"),
        ("how do I pick a cover", "select_cover"),
        ("给书换封面", "select_cover"),
        ("有哪些封面", "list_covers"),
        ("get rid of a cover", "delete_cover"),
        ("what orders are there", "search_orders"),
        ("I bought milk", "buy"),
        ("log", "querylog"),
        ("书签", "bookmarks"),
    ],
)
def test_the_form_of_a_query_picks_among_similar_tools(query, first):
    tools = [
        tool("delete_cover"),
        tool("get_cover", read_only=True, inputSchema={"type": "object", "required": ["id", "size"]}),
        tool("get_covers", "Deprecated.", read_only=True),
        tool("list_covers", read_only=True),
        *map(tool, ("select_cover", "ship_orders", "search_orders", "buy", "logo", "querylog", "bookmarks")),
    ]
    assert Toolset(tools, Budget()).search(query)[0].name == first


def test_a_servers_instructions_are_shown_once():
    tools = Toolset([replace(each, instructions="Ask first.") for each in TOOLS], Budget())
    found = tools.resolve("search_tools", {"query": "note"})["structuredContent"]["tools"]
    assert len(found) > 1 and str(found).count("Ask first.") == str(tools.listed).count("Ask first.") == 1


def edit(name, **arguments):
    return tool(name, inputSchema={"type": "object", "properties": arguments})


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("close a ticket", "update_ticket"),
        ("关闭工单", "update_ticket"),
        ("escalate a ticket", "update_ticket"),
        ("rename an album", "edit_album"),
        ("archive an album", "edit_album"),
        ("把相册归档", "edit_album"),
        ("open a ticket", "create_ticket"),
    ],
)
def test_a_change_of_state_finds_the_edit(query, first):
    names = [f"{verb}_{thing}" for thing in ("ticket", "album") for verb in ("delete", "create", "get")]
    tools = [
        *(tool(name, read_only=name.startswith("get")) for name in names),
        edit("update_ticket", state={"type": "string"}, level={"enum": ["normal", "escalated"]}),
        edit("edit_album", title={"type": "string"}, isArchived={"type": "boolean"}),
    ]
    assert Toolset(tools, Budget()).search(query)[0].name == first


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("stop the container", ["get_container", "delete_container"]),
        ("停止容器", ["get_container", "delete_container"]),
        ("prune a container", ["delete_container", "get_container"]),
        ("删掉容器", ["delete_container", "get_container"]),
        ("delete_container", ["delete_container", "get_container"]),
        ("stop a kernel", ["delete_kernel"]),
        ("upgrade a kernel", []),
    ],
)
def test_a_delete_is_first_only_on_request(query, found):
    tools = [
        tool("delete_container"),
        tool("get_container", read_only=True),
        tool("delete_kernel", "Kill it."),
    ]
    names = [each.name for each in Toolset(tools, Budget()).search(query)]
    assert names[:1] == found[:1] and set(found) <= set(names)
