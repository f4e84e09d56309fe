import pytest

from lzcres_cli import LzcresError, verify_caller
from lzcres_cli.mcp.protocol.caller import META_KEY, Caller, caller_meta

NOW = 1_700_000_000
CALLER = Caller("user", "7", "U7", "user")
FIELDS = {
    "v": 1,
    "kind": "user",
    "id": "7",
    "uid": "U7",
    "role": "user",
    "issuedAt": 1_700_000_000_000,
    "expiresAt": 1_700_000_300_000,
    # printf '1|user|7|U7|user|1700000000000|1700000300000' | openssl dgst -sha256 -hmac s3cret
    "signature": "23f3d9635eb0c4308b88b43a3add11ef38c2ae2d8f1af370ae38a3ff47407ce0",
}


def reason(meta, now=NOW):
    with pytest.raises(LzcresError) as error:
        verify_caller(meta, "s3cret", now=now)
    assert f"({error.value.reason})" in error.value.message
    return error.value.reason


def test_the_signature_is_the_one_that_99agent_makes():
    assert caller_meta(CALLER, " s3cret\n", now=NOW) == {META_KEY: FIELDS}
    assert verify_caller({"progressToken": 1, META_KEY: FIELDS}, "s3cret\n", now=NOW) == CALLER
    assert verify_caller({META_KEY: FIELDS | {"issuedAt": 1.7e12}}, "s3cret", now=NOW) == CALLER


def test_absent_fields_and_the_real_clock():
    visitor = Caller("visitor", "访客")
    assert verify_caller(caller_meta(visitor, "密钥"), "密钥") == visitor
    assert caller_meta(visitor, " ")[META_KEY].keys() == {"v", "kind", "id", "issuedAt", "expiresAt"}


@pytest.mark.parametrize(
    ("wanted", "changes"),
    [
        ("malformed", [{"v": 2}, {"v": True}, {"kind": "admin"}, {"kind": []}, {"id": 7}, {"id": ""}]),
        ("malformed", [{"role": 1}, {"issuedAt": "1"}, {"expiresAt": None}, {"expiresAt": float("nan")}]),
        ("unsigned", [{"signature": None}, {"signature": ""}, {"signature": 1}]),
        ("bad-signature", [{"id": "8"}, {"kind": "visitor"}, {"uid": None}, {"role": "admin"}]),
        ("bad-signature", [{"expiresAt": 2e12}, {"signature": "签名"}, {"id": "\ud800"}]),
    ],
)
def test_a_changed_identity_is_rejected(wanted, changes):
    assert [reason({META_KEY: FIELDS | change}) for change in changes] == [wanted] * len(changes)


def test_a_call_without_an_identity_is_rejected():
    assert {reason(meta) for meta in (None, {}, FIELDS, {META_KEY: None})} == {"missing"}
    assert {reason(meta) for meta in ("text", {META_KEY: []})} == {"malformed"}


@pytest.mark.parametrize(("last_valid", "beyond"), [(300, 300.001), (-60, -60.001)])
def test_an_identity_is_valid_for_five_minutes_and_one_early(last_valid, beyond):
    assert verify_caller({META_KEY: FIELDS}, "s3cret", now=NOW + last_valid) == CALLER
    assert reason({META_KEY: FIELDS}, NOW + beyond) == "expired"


@pytest.mark.parametrize("secret", ["", " ", None])
def test_an_empty_secret_verifies_nobody(secret):
    with pytest.raises(LzcresError, match="is empty"):
        verify_caller(caller_meta(CALLER), secret)
