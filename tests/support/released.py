"""The files that a release wrote. Each zip in tests/released is named for its commit."""

import json
import zipfile

from support.project import REPOSITORY, write


def unpack(commit, folder):
    root = json.dumps(str(folder / "root")).encode()
    with zipfile.ZipFile(REPOSITORY / f"tests/released/{commit}.zip") as archive:
        for member in archive.infolist():
            write(folder, {member.filename: archive.read(member).replace(b'"@@root@@"', root)})
            (folder / member.filename).chmod(member.external_attr >> 16)
    return folder
