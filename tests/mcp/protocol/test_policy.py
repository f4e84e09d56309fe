import pytest

from lzcres_cli.mcp.protocol.fronts import is_search_front, layers
from lzcres_cli.mcp.protocol.policy import Policy, approves, is_destructive


@pytest.mark.parametrize(
    ("policy", "tool", "permitted"),
    [
        (Policy(deny=["delete_*"]), "delete_note", False),
        (Policy(deny=["delete_*"]), "inner__notes__delete_note", False),
        (Policy(deny=["delete_*"]), "undelete_note", True),
        (Policy(deny=["notes__*"]), "notes__get_note", False),
        (Policy(deny=["mcp__hub__delete_*"]), "notes__delete_note", False),
        (Policy(deny=["other__*"]), "get_note", True),
        (Policy(allow=["get_*"]), "notes__get_note", True),
        (Policy(allow=["get_*"]), "delete_all__get_note", False),
        (Policy(allow=["notes__*"]), "notes__get_note", False),
        (Policy(allow=["get_*"], deny=["*_key"]), "get_key", False),
    ],
)
def test_patterns_apply_to_the_tools_of_a_gateway(policy, tool, permitted):
    assert policy.permits("hub", tool) == permitted


@pytest.mark.parametrize(
    ("policy", "permitted"),
    [
        (Policy(allow=["get_*"]), True),
        (Policy(allow=["mcp__no*get*"]), True),
        (Policy(allow=["todo__*"]), False),
        (Policy(deny=["call_tool"]), False),
    ],
)
def test_a_front_needs_no_allow_of_its_own(policy, permitted):
    assert policy.permits_front("notes", "call_tool") == permitted


def test_call_tool_is_never_read_only():
    hints = {"annotations": {"readOnlyHint": True, "destructiveHint": False}}
    assert approves("read-only", {"name": "get_note", **hints})
    assert not approves("read-only", {"name": "notes__call_tool", **hints})
    assert is_destructive({"name": "call_tool", **hints})


def test_fronts_are_recognized_and_unwrapped():
    assert is_search_front([{"name": "a__search_tools"}, {"name": "a__call_tool"}])
    assert not is_search_front([{"name": "search_tools"}, {"name": "make_call_tool"}])
    nested = {"name": "a__call_tool", "arguments": '{"name": "drop", "arguments": {"id": 1}}'}
    assert layers("call_tool", nested)[-1] == ("drop", {"id": 1})
    assert layers("call_tool", {"tool": "drop"})[-1].name == "call_tool"
