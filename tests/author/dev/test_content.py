"""`dev` unpacks the content of an LPK."""

import io
import tarfile

import pytest

from lzcres_cli.author.dev.content import content_folder
from lzcres_cli.core.errors import CheckFailed


def tar(entries, mode="w"):
    """Bytes make a file, and text makes a link to that path."""
    with io.BytesIO() as buffer:
        with tarfile.open(fileobj=buffer, mode=mode) as archive:
            for name, value in entries.items():
                info = tarfile.TarInfo(name)
                if isinstance(value, str):
                    info.type, info.linkname, value = tarfile.SYMTYPE, value, b""
                info.size = len(value)
                archive.addfile(info, io.BytesIO(value))
        return buffer.getvalue()


def unpack(folder, name, content):
    (folder / "a.lpk").write_bytes(tar({"package.yml": b"package: org.a\n", name: content}))
    return content_folder(folder / "a.lpk", folder / "content")


@pytest.mark.parametrize(("name", "mode"), [("content.tar", "w"), ("content.tar.gz", "w:gz")])
def test_only_files_inside_the_content_are_written(tmp_path, name, mode):
    entries = {"./bin/a.txt": b"a", "../outside": b"b", "up": "..", "up/through": b"c"}
    assert (unpack(tmp_path, name, tar(entries, mode)) / "bin/a.txt").read_text() == "a"
    assert {path.name for path in tmp_path.rglob("*")} == {"a.lpk", "content", "bin", "a.txt"}


def test_damaged_content(tmp_path):
    with pytest.raises(CheckFailed, match="Cannot unpack the content"):
        unpack(tmp_path, "content.tar", tar({"a.txt": b"a" * 2000})[:1024])
