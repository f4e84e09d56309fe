import pytest

from lzcres_cli.core.credentials import find_secrets

RANDOM = "k7Rw2mQx9Zq81Lm3Np7Tv5Yb4Hc6Jd2Fg8Ws"


@pytest.mark.parametrize("before", ["", "İ 说明 😀 "])  # lowercasing or encoding changes their length
@pytest.mark.parametrize(
    ("label", "secret"),
    [
        *[("", sign + RANDOM) for sign in ("sk-", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_")],
        ("", "glpat-" + RANDOM),
        ("", "xoxb-" + RANDOM),
        ("", "AKIA" + RANDOM[:16].upper()),
        ("", "AIza" + RANDOM[:35]),
        ("", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
        *[(f"{label}: ", RANDOM) for label in ("Password", "SECRET", "token", "api_key", "ticket")],
        *[(f"{label}：", RANDOM) for label in ("密码", "口令", "密钥")],
        ("Bearer ", RANDOM),
        ("Authorization: Basic ", RANDOM),
        ("sshpass -p ", RANDOM),
        ("curl -s -u me:", RANDOM),
        ("-----BEGIN PRIVATE KEY-----\n", RANDOM * 2),
    ],
)
def test_each_sign_leads_to_its_secret(before, label, secret):
    text = before + label + secret
    assert find_secrets(text + "\n") == [(len(before + label), len(text))]


def test_many_harmless_labels_do_not_hide_a_token():
    text = '"key": 1,' * 25_000 + f" sk-{RANDOM}"
    assert [text[start:end] for start, end in find_secrets(text)] == [f"sk-{RANDOM}"]
