import os
import re
import shutil
import subprocess

import pytest

import make_docs
from support.manual import code_blocks
from support.packed import pip_from
from support.project import REPOSITORY, run

PAGES = sorted(
    page.relative_to(REPOSITORY).as_posix()
    for page in (*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md"))
)
TRANSLATED = ["README.md", *(page for page in PAGES if "/guides/" in page and "zh-CN" not in page)]
PRINTED = {
    "README.md": ['{"id":2,"title":"Milk"}', "my-skills/package.yml", "coder/lzc-manifest.yml"],
    "docs/guides/existing-app.md": ['{"id":2,"title":"Milk"}', "1 provider works", "time.server.yml"],
    "docs/guides/skills.md": ["release-notes/", "triage/", "weekly-review/"],
    "docs/guides/new-app.md": ["Milk", "1 provider works", "todo.lpk", "weekly-review/SKILL.md"],
    "docs/guides/agent.md": ["no findings"],
    "docs/reference/ci.md": ["app.lpk"],
}


def chinese(page):
    return page.replace(".md", ".zh-CN.md")


def commands(page):
    """A page's commands, without their comments and output."""
    typed = re.findall(r"^\$ (?:.*\\\n)*.*\n", "".join(code_blocks(page, "console")), re.MULTILINE)
    return [re.sub(r"  +# .*", "", block) for block in (*code_blocks(page, "sh"), *typed)]


def test_generated_text_is_current():
    # The pictures depend on the version of rich, and show reports that other tests pin.
    stale = [
        path
        for path, text in make_docs.pages().items()
        if path.endswith(".md") and (REPOSITORY / path).read_text("utf-8") != text
    ]
    assert stale == [], "run python scripts/make_docs.py"


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("page", [*TRANSLATED, "docs/reference/ci.md"])
def test_the_commands_on_a_page_work(page, tmp_path):
    script = "".join(block for block in code_blocks(page, "sh") if not block.startswith("pip install"))
    if "--openapi" in script:
        shutil.copytree(REPOSITORY / "docs/guides/notes", tmp_path, dirs_exist_ok=True)
    elif "lzcres init" not in script:
        run("init", "--template", "server", cwd=tmp_path)
    if "--host opencode" in script:
        # This build downloads OpenCode; tests/relay/test_agents.py runs it against a local registry.
        script = script.replace("lzcres build\n", "")
    env = os.environ | pip_from(None) | {"HOME": str(tmp_path)}
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [text for text in PRINTED[page] if text not in done.stdout] == [], done.stdout


@pytest.mark.parametrize("page", TRANSLATED)
def test_the_chinese_page_has_the_same_commands(page):
    assert commands(page) and commands(chinese(page)) == commands(page)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    page = REPOSITORY / page
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_both_readmes_list_every_page():
    english = [page for page in PAGES if page.startswith("docs/") and "zh-CN" not in page]
    translated = [chinese(page) if page in TRANSLATED else page for page in english]
    for readme, pages in (("README.md", english), ("README.zh-CN.md", translated)):
        text = (REPOSITORY / readme).read_text("utf-8")
        assert [page for page in pages if f"({page})" not in text] == []
