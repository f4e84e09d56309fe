import pytest

from lzcres_cli.cli import main
from support.mock_mcp import mock
from support.project import write
from support.scenarios import FILE, GUEST
from support.servers import TICKET


@pytest.fixture
def lzcres_test(demo, monkeypatch, capsys):
    """Runs `lzcres test` in the demo project, in this process, and returns its exit code and output."""
    monkeypatch.chdir(demo)
    monkeypatch.setenv("LZCRES_TICKET", TICKET)
    monkeypatch.setenv("LZCRES_GUEST_TICKET", GUEST)

    def test(steps, *flags, handlers=None):
        if steps is not None:
            write(demo, {FILE: steps if isinstance(steps, bytes) else f"steps:\n{steps}\n"})
        with mock(handlers or {}) as server:
            code = main.run(["test", "--gateway", server.address, *flags])
        printed = "".join(capsys.readouterr())
        assert "hit a bug" not in printed and TICKET not in printed and GUEST not in printed, printed
        return code, printed

    return test
