"""Grouped findings, GitHub annotations and `--watch`."""

import queue
import signal
import subprocess
import sys
import threading

import pytest

from lzcres_cli.project.rules import examples as ex
from support.linting import lay
from support.project import run


def misnamed(count):
    return {f"s{n:02}/SKILL.md": ex.skill_text(f"name: t{n}\n" + ex.DESCRIPTION) for n in range(count)}


def test_repeats_are_grouped_with_a_count_and_examples(tmp_path):
    report = run("validate", cwd=lay(tmp_path, misnamed(12))).stdout
    assert report.count("[skill-name-mismatch]") == 1
    assert report.split("\n")[4:] == [
        "    = found 12 times, also at:",
        *(f"      s{n:02}/SKILL.md:2:7: `t{n}`, `s{n:02}`" for n in range(1, 6)),
        "      and 6 more; use `--no-group` to see all",
        "",
        "Checked 12 skills: 12 warnings. 12 fixable with `--fix --unsafe-fixes`.",
        "",
    ]
    assert run("validate", "--no-group", cwd=tmp_path).stdout.count("[skill-name-mismatch]") == 12


def test_a_few_repeats_are_shown_in_full(tmp_path):
    assert run("validate", cwd=lay(tmp_path, misnamed(3))).stdout.count("[skill-name-mismatch]") == 3


def test_annotations_start_with_the_place_and_repeats_do_not_crowd_out_other_rules(tmp_path):
    lay(tmp_path, {**misnamed(12), "z/SKILL.md": ex.skill_text(ex.DESCRIPTION)})
    lines = run("validate", "--format", "github", cwd=tmp_path).stdout.splitlines()
    assert len(lines) == 13
    assert lines[1].split("::")[2].startswith("z/SKILL.md:1:1: skill-name-missing: The skill has no name.")


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_watch_checks_each_save_and_survives_invalid_settings(demo):
    command = [sys.executable, "-m", "lzcres_cli", "validate", "--watch"]
    process = subprocess.Popen(command, cwd=demo, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    lines = queue.Queue()
    threading.Thread(target=lambda: [lines.put(line) for line in process.stdout], daemon=True).start()

    def wait_for(text):
        while text not in lines.get(timeout=60):
            pass

    with process:
        try:
            wait_for("Watching for changes")
            lay(demo, ex.skill("name: other\n" + ex.DESCRIPTION))
            wait_for("skill-name-mismatch")
            lay(demo, {".lzcres.yml": "ignore: [nope]"})
            wait_for("Unknown rule `nope`")
            lay(demo, {".lzcres.yml": "", "resources/skills/new/SKILL.md": "Text"})
            wait_for("skill-frontmatter-missing")
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()


@pytest.mark.parametrize(
    "flags", [("--watch", "absent"), ("--watch", "--diff"), ("--watch", "--host", "x"), ("--unsafe-fixes",)]
)
def test_invalid_usage_ends_at_once(demo, flags):
    done = run("validate", *flags, cwd=demo, timeout=60)
    assert (done.returncode, done.stdout, done.stderr[:6]) == (2, "", "error:")
