"""Checks each host's table of effects against what the real agent tells a scripted model."""

import json
import subprocess
import sys

import pytest

from lzcres_cli.project.hosts.registry import HOSTS
from support.agents import CONFIGS, PROGRAMS
from support.namespace import isolated
from support.project import REPOSITORY, write

pytestmark = pytest.mark.extra

DESCRIPTION = "description: START END\n"


def skill(rest=DESCRIPTION, name="name: NAME\n"):
    return f"---\n{name}{rest}---\nBody.\n"


# One skill for each defect. NAME, START and END are replaced with words that only this skill has.
SAMPLES = {
    "valid": skill(),
    "file-name": skill(),
    "symlink": skill(),
    "bom": "\ufeff" + skill(),
    "encoding": skill("description: START 整理待办 END\n"),
    "no-frontmatter": "Body.\n",
    "fence": "\n" + skill(),
    "not-mapping": "---\n- a\n---\n",
    "syntax": skill(DESCRIPTION + "a:\n  - b\n c\n"),
    "punctuation": skill("description：START END\n"),
    "unquoted": skill("description: START when: END\n"),
    "unquoted-bracket": skill(DESCRIPTION + "argument-hint: [a] [b]\n"),
    "after-quote": skill('description: "START" END\n'),
    "tab": skill(DESCRIPTION + "metadata:\n\ta: b\n"),
    "duplicate-key": skill(DESCRIPTION * 2),
    "metadata-type": skill(DESCRIPTION + "metadata: text\n"),
    "no-description": skill(""),
    "description-type": skill("description: [START, END]\n"),
    "description-over-60": skill(f"description: START {'a' * 60} END\n"),
    "description-long": skill(f"description: START {'a' * 1100} END\n"),
    "description-very-long": skill(f"description: START {'a' * 2000} END\n"),
    "hash": skill("description: START #urgent END\n"),
    "dashes": skill("description: START --- END\n"),
    "dashes-line": skill("description: |\n  START\n  ---\n  END\n"),
    "name-long": skill(name=f"name: {'a' * 70}\n"),
    "no-name": skill(name=""),
    "name-form": skill(name="name: Todo Assistant\n"),
    "name-type": skill(name="name: 12306\n"),
    "name-mismatch": skill(name="name: other\n"),
    "name-repeated": skill(),
    "nested": skill(),
    "size": skill() + "Text.\n" * 50_000,
    "extra-key": skill(DESCRIPTION + "version: 1\n"),
    "when-to-use-long": skill(f"description: START {'a' * 900}\nwhen_to_use: WHEN {'a' * 900} END\n"),
    "platforms": skill(DESCRIPTION + "platforms: [cross-platform]\n"),
    "environments": skill(DESCRIPTION + "environments: [s6]\n"),
    "toolsets-text": skill(DESCRIPTION + "metadata: {hermes: {requires_toolsets: terminal}}\n"),
    "os": skill(DESCRIPTION + "metadata:\n  openclaw:\n    os: [macos]\n"),
    "requires": skill(DESCRIPTION + "metadata:\n  openclaw:\n    requires: {bins: [no-such-program]}\n"),
    "no-model-invocation": skill(DESCRIPTION + "disable-model-invocation: true\n"),
    "paths": skill(DESCRIPTION + 'paths: ["**/*.xyz"]\n'),
    "no-implicit-invocation": skill(),
    "products": skill(),
}
# What the model sees of an effect, where that has another name.
AS_SEEN = {"misses": "drops", "hides": "drops", "dropped": None, "renames": None}


def word(kind, defect):
    return f"{kind}{[*SAMPLES, 'second', 'inner'].index(defect):02}x".lower()


def filled(text, defect):
    for kind in ("NAME", "START", "WHEN", "END"):
        text = text.replace(kind, word(kind, defect))
    return text


def lay_out(folder):
    paths = {defect: folder / word("NAME", defect) for defect in (*SAMPLES, "second")}
    for defect, text in SAMPLES.items():
        name = {"file-name": "skill.md", "symlink": "text.md"}.get(defect, "SKILL.md")
        write(paths[defect], {name: filled(text, defect).encode("gbk" if defect == "encoding" else "utf-8")})
    (paths["symlink"] / "SKILL.md").symlink_to("text.md")
    write(
        paths["second"], {"SKILL.md": filled(skill(name=f"name: {paths['name-repeated'].name}\n"), "second")}
    )
    write(paths["nested"], {"references/SKILL.md": filled(skill(), "inner")})
    write(
        paths["no-implicit-invocation"],
        {"agents/openai.yaml": "policy: {allow_implicit_invocation: false}\n"},
    )
    write(paths["products"], {"agents/openai.yaml": "policy: {products: [chatgpt]}\n"})


def effect(defect, prompt):
    def shows(kind, sample=defect):
        return word(kind, sample) in prompt

    if defect == "name-repeated":
        return None if shows("END") and shows("END", "second") else "merges"
    if defect == "nested" and shows("END", "inner"):
        return "doubles"
    if not shows("START"):
        return "degrades" if shows("NAME") else "drops"
    if defect == "encoding" and "整理待办" not in prompt:
        return "garbles"
    if defect == "when-to-use-long" and not shows("WHEN"):
        return None  # the agent ignores this key
    return None if shows("END") else "truncates"


@pytest.mark.parametrize("host", PROGRAMS)
def test_the_listed_effects_are_the_real_ones(host, tool, tmp_path):
    home, answers = write(tmp_path / "home", CONFIGS[host]), tmp_path / "answers.json"
    lay_out(home / HOSTS[host].agent.skills[-1].removeprefix("~/"))
    script = REPOSITORY / "tests/box/export/take_turn.py"
    env = {"PATH": f"{tool('node/bin')}:/usr/bin:/bin:/usr/sbin:/sbin", "HOME": str(home)}
    subprocess.run(isolated(sys.executable, script, host, tool(PROGRAMS[host]), answers), env=env, check=True)
    seen = json.loads(answers.read_text())
    assert effect("valid", seen["prompt"]) is None, seen["output"]
    listed = {defect: HOSTS[host].effects.get(defect) for defect in SAMPLES}
    observed = {defect: effect(defect, seen["prompt"]) for defect in SAMPLES}
    for listing in seen["results"]:  # Hermes has a tool that lists skills, and it is stricter than its prompt
        observed["name-repeated"] = effect("name-repeated", listing)
        observed |= {
            d: "drops" for d in SAMPLES if not any(word(kind, d) in listing for kind in ("NAME", "START"))
        }
    assert observed == {defect: AS_SEEN.get(name, name) for defect, name in listed.items()}
