"""Runs under `lzcres dev` in a network namespace: uses the OpenCode app from its first screen."""

import json
import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from support import agents
from support.browser import app_page

CALLS = {"skill": {"name": "todo-assistant"}, "grep": {"pattern": "x"}, "add_task": {"title": "买牛奶 Milk"}}


def say(page, text):
    page.get_by_text("m", exact=True).last.wait_for()  # the model's name; until then, Enter does nothing
    page.get_by_role("textbox").first.click()
    page.keyboard.type(text)
    page.keyboard.press("Enter")


with agents.scripted_model(CALLS) as model, app_page("coder") as page:
    say(page, agents.PROMPT)
    page.get_by_role("button", name="Allow once").click()
    page.get_by_text(agents.ANSWER).last.wait_for()
    while len(model.results) < len(CALLS):
        page.wait_for_timeout(100)
    page.get_by_text("todo-assistant").first.wait_for()
    seen = {"results": list(model.results), "max_tokens": model.max_tokens}

    # An app is installed while OpenCode runs.
    late = Path(os.environ["LZCRES_ROOT"], "skills/cloud.lazycat.app.todo/todo-assistant").resolve()
    (skills,) = Path(sys.argv[1]).glob("*/owner/var/config/opencode/skills")
    (skills / "late").mkdir()
    (skills / "late/SKILL.md").write_text((late / "SKILL.md").read_text().replace("todo-assistant", "late"))
    model.calls = {"skill": {"name": "late"}}
    say(page, "Again.")
    deadline = time.monotonic() + 90
    while len(model.results) <= len(CALLS) and time.monotonic() < deadline:
        page.wait_for_timeout(100)
    print(json.dumps(seen | {"late": model.results[-1]}))
