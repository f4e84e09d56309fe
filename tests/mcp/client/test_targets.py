"""From flags to addresses. Nothing here connects."""

import os
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lzcres_cli.core.errors import CheckFailed, UsageError
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.lookup import resolve_target
from lzcres_cli.mcp.client.target import TargetOptions, make_target
from support.project import HOST, PACKAGE, write
from support.servers import TICKET

LOGICAL = f"http://{HOST}/mcp?a=1"
VARIABLES = {"LZCRES_GATEWAY": "127.0.0.1:9", "LZCRES_TICKET": "from-the-variable"}


@pytest.mark.parametrize(
    ("flags", "url", "via", "peer"),
    [
        ({}, LOGICAL, "auto", f"{HOST}:80"),
        ({"via": "lzcx", "gateway": "127.0.0.1:81"}, LOGICAL, "lzcx", f"{HOST}:80"),
        ({"via": "gateway"}, LOGICAL, "gateway", "172.18.0.1:80"),
        ({"gateway": "127.0.0.1"}, LOGICAL, "gateway", "127.0.0.1:80"),
        ({"gateway": "http://[::1]:81/"}, LOGICAL, "gateway", "[::1]:81"),
        ({"domain": "https://Todo.example/"}, "https://todo.example/mcp?a=1", "external", "todo.example:443"),
        ({"url": "http://127.0.0.1:81/x"}, "http://127.0.0.1:81/x", "url", "127.0.0.1:81"),
        ({"proxy": "http://me:pw@127.0.0.1:81"}, LOGICAL, "proxy", "127.0.0.1:81"),
    ],
)
def test_routes(flags, url, via, peer):
    target = make_target(PACKAGE, "default", "/mcp?a=1", Connection(**flags))
    assert (target.url, target.via, target.peer_text) == (url, via, peer)


@pytest.mark.parametrize(
    "flags",
    [
        {"gateway": "127.0.0.1:99999"}, {"gateway": "a b"}, {"gateway": ""}, {"gateway": "999.1.1.1"},
        {"gateway": "https://127.0.0.1"}, {"domain": "a.example/mcp"}, {"domain": "http://a.example"},
        {"url": "127.0.0.1:80/mcp"}, {"url": "http://me:pw@127.0.0.1/"}, {"url": "http://[::1/"},
        {"proxy": "socks5://127.0.0.1:1"}, {"via": "external"}, {"timeout": 0}, {"timeout": float("nan")},
        {"gateway": "127.0.0.1", "url": "http://127.0.0.1/"}, {"domain": "a.example", "url": "http://127.0.0.1/"},
        {"ticket": f"{TICKET}\nHost: x"}, {"ticket": f"{TICKET}票"}, {"headers": (("A B", TICKET),)},
        {"headers": (("A", f"{TICKET}\r\nB: c"),)}, {"headers": (("Content-Length", "1"),)},
    ],
)  # fmt: skip
def test_bad_flags(flags):
    with pytest.raises(UsageError) as rejection:
        Connection(**flags)
    assert TICKET not in rejection.value.message and "pw" not in rejection.value.message


@pytest.mark.parametrize("endpoint", ["@other.test/mcp", ".other.test/mcp", "//other.test", "", "/a b"])
def test_an_endpoint_cannot_change_the_host(endpoint):
    with pytest.raises(UsageError, match="not a path"):
        resolve_target(PACKAGE, TargetOptions(endpoint=endpoint))


@given(st.text("/:@[]?#%.\\-a1f中 ", max_size=14), st.sampled_from(["url", "proxy", "gateway", "domain", ""]))
def test_whatever_is_accepted_is_an_address_to_httpx(text, flag):
    import httpx2

    flags = {flag: f"http://{text}" if flag in ("url", "proxy") else text} if flag else {}
    try:
        target = make_target(PACKAGE, "default", "/mcp" if flag else f"/{text}", Connection(**flags))
    except UsageError:
        return
    assert (
        target.socket or httpx2.URL(flags.get("proxy", target.url)).host == target.peer[0]
    ) and target.peer[1]


def test_flags_beat_variables():
    assert Connection().with_environment(VARIABLES).gateway == "127.0.0.1:9"
    assert Connection().with_environment(VARIABLES).current_ticket() == "from-the-variable"
    given = Connection(url="http://127.0.0.1/", ticket=TICKET).with_environment(VARIABLES)
    assert (given.gateway, given.current_ticket()) == (None, TICKET)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_ticket_file_is_read_afresh_as_people_save_it(tmp_path, encoding):
    connection = Connection(ticket_file=tmp_path / "ticket")
    for ticket in (TICKET, "a-newer-one"):
        connection.ticket_file.write_bytes(f"{ticket}\r\n".encode(encoding))
        assert connection.current_ticket() == ticket
    assert connection.mask(f"{TICKET} a-newer-one") == "*** ***"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_ticket_from_a_pipe_is_kept(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=(TICKET,), daemon=True).start()
    connection = Connection(ticket_file=pipe)
    assert [connection.current_ticket(), connection.current_ticket()] == [TICKET, TICKET]


def test_no_repr_holds_a_secret():
    connection = Connection(
        ticket=TICKET, headers=(("Cookie", TICKET),), proxy=f"http://a:{TICKET}@127.0.0.1"
    )
    assert TICKET not in repr(make_target(PACKAGE, "default", "/mcp", connection))


def test_where_the_endpoint_comes_from(demo, tmp_path, monkeypatch):
    root = write(
        tmp_path / "root", {f"mcp-providers/{PACKAGE}/default/mcp.yml": "\ufeffendpoint: /r?a=1\r\n"}
    )
    write(demo, {"resources/mcp-providers/default/mcp.yml": "endpoint: /p\n"})

    def source(package=PACKAGE, **options):
        target = resolve_target(package, TargetOptions(**options))
        return target.source, target.endpoint

    monkeypatch.chdir(demo)
    assert source(endpoint="/o", root=root) == ("option", "/o")
    assert source(root=root) == source(None) == ("project", "/p")
    assert source("cloud.lazycat.app.other", root=root) == ("guess", "/mcp")
    monkeypatch.chdir(tmp_path)
    assert source(root=root) == ("root", "/r?a=1")
    with pytest.raises(UsageError, match="not a folder"):
        source(root=tmp_path / "none")
    with pytest.raises(UsageError, match="not a project"):
        source(None)


def test_choosing_one_provider(tmp_path):
    files = {f"mcp-providers/{PACKAGE}/{id}/mcp.yml": f"endpoint: /{id}\n" for id in ("a", "b")}
    root = write(tmp_path, files | {f"mcp-providers/{PACKAGE}/c/mcp.yml": "endpoint: '@other.test/'\n"})
    assert resolve_target(PACKAGE, TargetOptions("b", root=root)).endpoint == "/b"
    for wanted, error, words in (
        (None, UsageError, "several"),
        ("d", UsageError, "no provider"),
        ("c", CheckFailed, "usable"),
    ):
        with pytest.raises(error, match=words):
            resolve_target(PACKAGE, TargetOptions(wanted, root=root))
