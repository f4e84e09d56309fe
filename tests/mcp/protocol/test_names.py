import re

from hypothesis import given
from hypothesis import strategies as st

from lzcres_cli.mcp.protocol import names
from lzcres_cli.mcp.protocol.names import function_names, server_names

PACKAGES = st.builds(str.__add__, st.sampled_from(["", "cloud.lazycat.app."]), st.text("ab1-._", max_size=40))
PROVIDERS = st.lists(st.tuples(PACKAGES, st.just("default") | st.text()), min_size=1)
TOOLS = st.lists(st.text() | st.text("a_.", max_size=80), min_size=1)


def test_server_names_are_stable():
    keys = [
        ("cloud.lazycat.app.todo", "default"),
        ("cloud.lazycat.app.todo", "admin"),
        ("org.todo", "default"),
    ]
    assert [server_names(keys)[key] for key in keys] == ["todo", "todo-admin-a19805", "todo-d8911f"]


def test_function_names_are_stable():
    tools = ["todo_list", "todo.list", "查询", "x" * 53, "x" * 54]
    assert [function_names("todo", tools)[tool] for tool in tools] == [
        "mcp__todo__todo_list",
        "mcp__todo__todo_list_c87d4b",
        "mcp__todo__tool_196ef2",
        "mcp__todo__xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "mcp__todo__xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx_bb3a56",
    ]


@given(PROVIDERS)
def test_server_names_are_legal_unique_and_independent(keys):
    found = server_names(keys)
    assert len(set(found.values())) == len(set(keys))
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9-]{0,23}", name) for name in found.values())
    assert server_names(keys[:1])[keys[0]] == found[keys[0]]


@given(TOOLS)
def test_function_names_are_legal_unique_and_independent(tools):
    server = "s" * names.MAX_SERVER_NAME
    found = function_names(server, tools)
    assert len(set(found.values())) == len(set(tools))
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in found.values())
    assert function_names(server, tools[:1])[tools[0]] == found[tools[0]]


def test_a_tool_named_like_a_sanitized_name_keeps_its_name():
    sanitized = function_names("s", ["a.b"])["a.b"]
    twin = sanitized.removeprefix("mcp__s__")
    found = function_names("s", ["a.b", twin])
    assert found[twin] == sanitized != found["a.b"]
    assert function_names("s", [twin, "a.b"]) == found
