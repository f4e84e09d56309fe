"""A build replaces only a package."""

import pytest

from support.archives import APP, LEGACY, tar, zipped
from support.project import run, write

PROJECT = {"package.yml": APP["package.yml"], "lzc-build.yml": b"", "exports/a": b""}
OTHER_FILES = {
    "backup.tar": tar({"notes": b"x"}),
    "report.docx": zipped({"[Content_Types].xml": b""}),
    "project.tar": tar(PROJECT),
    "project.lpk": tar(PROJECT),
    "metadata.tar": tar({"package.yml": APP["package.yml"]}),
    "other-platform.zip": zipped({"manifest.yml": b"applications: []\n"}),
    "renamed.lpk": tar({"notes": b"x"}),
    "notes.lpk": b"my notes",
}


@pytest.mark.parametrize("name", OTHER_FILES)
def test_other_files_are_kept(demo, name):
    done = run("build", "--force", "-o", name, cwd=write(demo, {name: OTHER_FILES[name]}))
    assert done.returncode == 2 and "it is not a package" in done.stderr
    assert (demo / name).read_bytes() == OTHER_FILES[name]


@pytest.mark.parametrize("data", [tar(APP), zipped(LEGACY), b""], ids=["v2", "v1", "empty"])
def test_a_package_is_replaced_under_any_name_and_its_hard_link_is_kept(demo, data):
    (demo / "backup").hardlink_to(write(demo, {"out.bin": data}) / "out.bin")
    assert run("build", "-o", "out.bin", cwd=demo).returncode == 0
    assert (demo / "out.bin").read_bytes() != data == (demo / "backup").read_bytes()
