"""Chromium, for a script that runs with Playwright's Python inside a network namespace."""

import os
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from support.agents import require_isolation
from support.real_apps import debian_libraries

_ROOT = Path(__file__).parents[2] / ".tools/chromium/usr"


@contextmanager
def app_page(subdomain):
    """The first screen of an app under `lzcres dev`."""
    require_isolation()
    port = os.environ["LZCRES_GATEWAY"].rpartition(":")[2]
    env = {**os.environ, **debian_libraries(_ROOT / "bin/chromium")}
    env["TMPDIR"] = "/tmp"  # the path of its socket must be short
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=_ROOT / "lib/chromium/chromium", env=env)
        page = browser.new_page(locale="en-US")
        page.set_default_timeout(90_000)
        page.goto(f"http://{subdomain}.localhost:{port}/")
        try:
            yield page
        except Exception as error:
            error.add_note(page.inner_text("body"))
            raise
