import pytest

from lzcres_cli.cli.commands import COMMANDS
from lzcres_cli.core.safe import width
from support.project import run


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_first_page_lists_every_command_on_one_screen(language):
    lines = run("--help", "--lang", language, env={"COLUMNS": "80"}).stdout.splitlines()
    assert len(lines) <= 24 and max(map(width, lines)) < 80
    assert [name for name in COMMANDS if not any(f"  {name}  " in line for line in lines)] == []
