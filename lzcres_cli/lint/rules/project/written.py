"""The rule for test data that a server left in the content folder."""

import json
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.lint.rules.rule import Rule, check
from lzcres_cli.lint.rules.subjects import ProjectSubject
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.written import WRITTEN_FILE, read_written

_AFTER_DEV = {
    **ex.build("contentdir: ./app\n"),
    WRITTEN_FILE: json.dumps({"app/tasks.txt": "d35a55aaf375d644"}),
}

TEST_DATA = Rule(
    "content-test-data",
    "error",
    N_("A file that a server wrote under `lzcres dev` would be packed."),
    N_("Every user would get your test data. On a box the write fails, because the folder is read-only."),
    N_("Lazycat's documentation. `dev` lists such files in `.lzcres-written.json`."),
    bad={**_AFTER_DEV, "app/tasks.txt": "Milk\n"},
    good={**_AFTER_DEV, "app/tasks.txt": ""},
)


@check
def check_test_data(subject: ProjectSubject) -> Iterator[Finding]:
    project = subject.project
    folder = project.build.path("contentdir")
    if folder is None:
        return
    for path in read_written(project.tree):
        if not folder or path.startswith(folder + "/"):
            message = _("A server wrote this file under `lzcres dev`, and it is in the content folder.")
            hint = _(
                "Delete or restore it, and keep the app's data in /lzcapp/var. "
                "If you wrote it yourself, delete {record:.200}.",
                record=project.tree.label(WRITTEN_FILE),
            )
            yield TEST_DATA.at(project.tree.place(path), message, hint)
