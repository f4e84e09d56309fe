import shutil
from contextlib import aclosing, closing

import anyio

from lzcres_cli.core.atomic import write_atomic
from lzcres_cli.core.watch import changes, changes_async


def test_a_file_is_still_watched_after_an_editor_replaces_it(tmp_path):
    file = tmp_path / "package.yml"
    with closing(changes(lambda: [file])) as saves:
        assert next(saves) == set()
        for text in (b"created", b"replaced"):
            write_atomic(file, text)
            assert next(saves) == set()
        file.write_text("edited")
        assert next(saves) == {file}


def test_a_folder_is_still_watched_after_a_script_makes_it_again(tmp_path):
    folder = tmp_path / "skills"
    folder.mkdir()
    with closing(changes(lambda: [folder], ["node_modules"])) as saves:
        next(saves)
        shutil.rmtree(folder)
        (folder / "node_modules").mkdir(parents=True)
        assert next(saves) == set()
        (folder / "node_modules/index.js").touch()
        (folder / "SKILL.md").touch()
        assert next(saves) == {folder / "SKILL.md"}


def test_an_async_watch_reports_a_save_and_can_be_canceled(tmp_path):
    async def main():
        async with aclosing(changes_async(lambda: [tmp_path])) as saves:
            assert await anext(saves) == set()
            (tmp_path / "a").touch()
            assert await anext(saves) == {tmp_path / "a"}
            with anyio.move_on_after(0.01) as scope:
                await anext(saves)
        assert scope.cancelled_caught

    anyio.run(main)
