"""A typo gets a suggestion, and an opposite does not."""

import pytest

from lzcres_cli.core.safe import nearest

OPPOSITES = """
    install.py uninstall.py  enable_sync disable_sync  enabled disabled  encode_file decode_file
    lock_note unlock_note  lockNote unlockNote  import_notes export_notes  encrypt.sh decrypt.sh
    activate_user deactivate_user  connect disconnect  preinstall postinstall  upload_file download_file
    upgrade downgrade  get_config set_config  create_token delete_token  start_server stop_server
    login logout  contains not_contains  html_to_md md_to_html  json2yaml yaml2json  htmlToText textToHtml
    min_size max_size  serialize deserialize  whitelist blacklist  include exclude  is_valid is_invalid
    input_file output_file  use_ssl_verify use_no_ssl_verify
    导入全部任务.md 导出全部任务.md  订阅频道 取消订阅频道
"""


@pytest.mark.parametrize("pair", [pair.split() for pair in OPPOSITES.replace("\n", "  ").split("  ") if pair])
def test_an_opposite_is_never_suggested(pair):
    assert nearest(pair[0], [pair[1]], 0.5) is None
    assert nearest(pair[1], [pair[0]], 0.5) is None


@pytest.mark.parametrize(
    ("typed", "known", "meant"),
    [
        ("instal.py", ["uninstall.py"], None),
        ("uninstal.py", ["install.py"], None),
        ("disabel_sync", ["enable_sync"], None),
        ("install.py", ["uninstall.py", "installer.py"], "installer.py"),
        ("uninstal.py", ["install.py", "uninstall.py"], "uninstall.py"),
        ("nstall", ["install"], "install"),
        ("enable", ["enabled"], "enabled"),
        ("escription", ["description"], "description"),
        ("nname", ["name"], "name"),
        ("not_contain", ["contains", "not_contains"], "not_contains"),
        ("exprot_notes", ["import_notes", "export_notes"], "export_notes"),
    ],
)
def test_typos(typed, known, meant):
    assert nearest(typed, known) == meant
