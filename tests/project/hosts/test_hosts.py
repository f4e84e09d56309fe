import subprocess
import sys

import pytest

from lzcres_cli.lint.rules.policy import SENTENCES, Policy
from lzcres_cli.project.hosts.defects import DEFECTS
from lzcres_cli.project.hosts.registry import HOSTS
from lzcres_cli.project.rules.examples import DESCRIPTION, SKILL, skill_text
from support.linting import check, lay


@pytest.mark.parametrize("host", HOSTS.values(), ids=list(HOSTS))
def test_a_host_names_only_known_defects_and_effects(host):
    assert host.effects.keys() <= DEFECTS
    assert set(host.effects.values()) <= {*SENTENCES, "loads"}


def test_a_skill_without_a_name_is_an_error_only_for_opencode(demo):
    lay(demo, {SKILL: skill_text(DESCRIPTION)})
    assert [finding.severity for finding in check(demo)] == ["warning"]
    (finding,) = check(demo, host="opencode")
    assert finding.severity == "error" and "dropped by OpenCode" in finding.message


def test_limits_come_from_the_selected_hosts():
    assert (Policy().limits.entry_bytes, Policy().limits.files) == (256_000, None)
    assert (Policy("99agent").limits.entry_bytes, Policy("99agent").limits.files) == (None, 200)


def test_a_new_file_registers_itself(tmp_path):
    (tmp_path / "extra.py").write_text(
        "from lzcres_cli.project.hosts.base import Host\nHOST = Host('x', 'X', {})"
    )
    script = (
        "import sys, lzcres_cli.project.hosts as hosts; hosts.__path__.append(sys.argv[1]);"
        "from lzcres_cli.project.hosts.registry import HOSTS; "
        "print(HOSTS['x'].title)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "X\n"
