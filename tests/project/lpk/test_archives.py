"""Reading packages: each kind of bad archive gets one finding, and a valid one gets none."""

import gzip
import io
import json
import os
import stat
import struct
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lzcres_cli.cli.render.findings import render_findings
from lzcres_cli.lint.lpk import lint_lpk
from lzcres_cli.lint.project import LintOptions
from lzcres_cli.lint.rules.catalog import all_rules
from lzcres_cli.project.lpk import archive
from lzcres_cli.project.lpk.archive import open_lpk, read_lpk
from lzcres_cli.project.lpk.member import ArchiveError
from support.archives import APP, END, LEGACY, entry, signed, tar, zipped
from support.project import run
from support.snapshots import assert_snapshot

SKILL = "exports/skills/a/SKILL.md"
SIGNED = signed(APP)


def link(name, target, type=tarfile.SYMTYPE):
    return entry(name, type=type, linkname=target)


def zip_link():
    info = zipfile.ZipInfo("link")
    info.external_attr = (stat.S_IFLNK | 0o777) << 16
    return zipped(LEGACY, (info, "/outside"))


def patched(data, offset, new):
    return data[:offset] + new + data[offset + len(new) :]


def zip_field(offset, new):
    """A zip with a field of its index changed."""
    data = zipped(LEGACY)
    return patched(data, data.rindex(b"PK\x01\x02") + offset, new)


def zip_bomb():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as bomb, bomb.open("manifest.yml", "w") as file:
        for _ in range(257):
            file.write(bytes(1 << 20))
    return buffer.getvalue()


def truncated_after_inner_zip():
    data = zipped(LEGACY, ("extension.zip", zipped(LEGACY)), method=zipfile.ZIP_STORED)
    return data[: data.index(b"PK\x05\x06") + 22]


def without(files, name):
    return {key: data for key, data in files.items() if key != name}


CASES = {
    "lpk-unsafe-path": {
        "parent": lambda: tar(APP, entry("exports/../../x")),
        "absolute": lambda: tar(APP, entry("/x")),
        "windows parent": lambda: tar(APP, entry("a\\..\\..\\x")),
        "drive": lambda: tar(APP, entry("C:/x")),
        "in a pax record": lambda: tar(
            APP, entry("x", format=tarfile.PAX_FORMAT, pax_headers={"path": "../x"})
        ),
        "every name": lambda: tar({"/" + name: data for name, data in APP.items()}),
        "zip parent": lambda: zipped(LEGACY, ("../x", "")),
        "zip backslash": lambda: zipped(LEGACY, ("a_b", "")).replace(b"a_b", b"a\\b"),
        "zip nul": lambda: zipped(LEGACY, ("a_b", "")).replace(b"a_b", b"a\0b"),
    },
    "lpk-link": {
        "symlink": lambda: tar(APP, link("x", "/outside")),
        "as a skill": lambda: tar(APP, link(SKILL, "../../../package.yml")),
        "as package.yml": lambda: tar(without(APP, "package.yml"), link("package.yml", "x")),
        "loop": lambda: tar(APP, link("a", "b"), link("b", "a")),
        "dangling hard link": lambda: tar(APP, link("a", "gone", tarfile.LNKTYPE)),
        "pipe": lambda: tar(APP, entry("a", type=tarfile.FIFOTYPE)),
        "sparse": lambda: tar(
            APP, entry("a", format=tarfile.PAX_FORMAT, pax_headers={"GNU.sparse.size": "9"})
        ),
        "zip": zip_link,
    },
    "lpk-damaged": {
        "empty": lambda: b"",
        "negative size": lambda: tar(APP, entry("x", size=-512)),
        "negative pax size": lambda: tar(APP, entry("x", b"13 size=-512\n", tarfile.XHDTYPE), entry("x")),
        "size past the end": lambda: tar(APP, entry("x", size=1 << 60)),
        "truncated between entries": lambda: tar(APP)[: -len(END)],
        "corrupt later header": lambda: patched(tar(APP), 1024, b"X"),
        "wiped later header": lambda: patched(tar(APP | {"z": b"1"}), 1024, bytes(1024)),
        "second archive appended": lambda: tar(APP) * 2,
        "pax digits": lambda: tar(APP, entry("x", b"1" * 16_000, tarfile.XHDTYPE), entry("x")),
        "long name, then nothing": lambda: tar(APP, entry("x", b"name", tarfile.GNUTYPE_LONGNAME)),
        "zip truncated": lambda: zipped(LEGACY)[:-5],
        "zip truncated after an inner zip": truncated_after_inner_zip,
        "zip checksum": lambda: zip_field(16, b"\1\2\3\4"),
        "zip size understated": lambda: zip_field(24, struct.pack("<I", 5)),
        "zip size overstated": lambda: zip_field(24, struct.pack("<I", 5000)),
        "zip encrypted": lambda: zip_field(8, b"\1"),
        "zip lzma": lambda: zipped(LEGACY, method=zipfile.ZIP_LZMA),
    },
    "lpk-limit": {
        "huge pax header": lambda: tar(APP, entry("x", type=tarfile.XHDTYPE, size=8**11 - 1)),
        "huge long name": lambda: tar(APP, entry("x", type=tarfile.GNUTYPE_LONGNAME, size=8**11 - 1)),
        "40 KB of pax digits": lambda: tar(APP, entry("x", b"1" * 40_000, tarfile.XHDTYPE), entry("x")),
        "chained long names": lambda: tar(APP, entry("x", b"n", tarfile.GNUTYPE_LONGNAME) * 1000, entry("x")),
        "deep": lambda: tar(APP, entry("d/" * 5000 + "x")),
        "names": lambda: tar(APP, *(entry(f"{n}{'x' * 15_000}" + "/d" * 90) for n in range(30))),
        "zip bomb": zip_bomb,
        "zip index": lambda: zipped({f"{n}{'x' * 60_000}": b"" for n in range(150)}),
    },
    "lpk-format": {
        "gzip": lambda: gzip.compress(tar(APP) + bytes(10 << 20)),
        "text": lambda: b"package: x\n",
        "git lfs": lambda: b"version https://git-lfs.github.com/spec/v1\n",
    },
    "lpk-duplicate-entry": {
        "tar": lambda: tar(APP, entry("package.yml", APP["package.yml"])),
        "other spelling": lambda: tar(APP, entry(".//package.yml", APP["package.yml"])),
        "file, then folder": lambda: tar(APP, entry("a"), entry("a/b")),
        "folder, then file": lambda: tar(APP, entry("a/b"), entry("a")),
        "zip": lambda: zipped(LEGACY, *LEGACY.items()),
    },
    "lpk-layout": {"empty zip": lambda: zipped({}), "other tar": lambda: tar({"a": b""})},
    "lpk-digest": {
        "changed": lambda: tar(SIGNED | {"manifest.yml": APP["manifest.yml"].replace(b"demo", b"evil")}),
        "added": lambda: tar(SIGNED | {"x": b""}),
        "removed": lambda: tar(without(signed(APP | {"x": b""}), "x")),
    },
    "lpk-signature": {
        "lock changed": lambda: tar(SIGNED | {"META/release.lock": SIGNED["META/release.lock"] + b" "}),
        "no lock": lambda: tar(without(SIGNED, "META/release.lock")),
        "no signature": lambda: tar(without(SIGNED, "META/signatures/me.sig")),
        "deep lock": lambda: tar(SIGNED | {"META/release.lock": b"[" * 100_000}),
        "bad key": lambda: tar(SIGNED | {"META/keys/me.pub": b"x"}),
        "bad record": lambda: tar(SIGNED | {"META/signatures/me.sig": b"[]"}),
    },
}


@pytest.fixture
def lint(tmp_path):
    def check(data, **options):
        (tmp_path / "app.lpk").write_bytes(data)
        return [f for f in lint_lpk(tmp_path / "app.lpk", LintOptions(**options)) if f.severity != "note"]

    return check


@pytest.mark.parametrize(("rule", "case"), [(rule, case) for rule in CASES for case in CASES[rule]])
def test_one_finding(lint, rule, case):
    assert [finding.rule for finding in lint(CASES[rule][case]())] == [rule]


VALID = {
    "gnu": tar(APP | {"x" * 200: b""}),
    "pax": tar(APP | {"名": b""}, format=tarfile.PAX_FORMAT),
    "ustar": tar(APP, format=tarfile.USTAR_FORMAT),
    "tar -C app .": entry("./", type=tarfile.DIRTYPE)
    + tar({"./" + k: v for k, v in APP.items()})
    + bytes(8192),
    "git archive": tarfile.TarInfo.create_pax_global_header({"comment": "abc"}) + tar(APP),
    "ends with a zip": tar(APP | {"z.zip": zipped(LEGACY)}),
    "zip": zipped(LEGACY),
    "signed": tar(SIGNED),
    "signed zip": zipped(signed(LEGACY)),
}


@pytest.mark.parametrize("case", VALID)
def test_no_finding(lint, case):
    assert lint(VALID[case]) == []


@pytest.mark.parametrize(
    "rule", [r for r in all_rules().values() if r.scope == "archive"], ids=lambda r: r.name
)
def test_examples(lint, rule, tmp_path, monkeypatch):
    def package(listing):
        if listing.startswith("<"):
            return listing.encode()
        rows = [line.partition(" -> ") for line in listing.removesuffix("(truncated)\n").splitlines()]
        data = b"".join(link(name, to) if to else entry(name, SIGNED.get(name, b"")) for name, _, to in rows)
        return data if "(truncated)" in listing else data + END

    monkeypatch.chdir(tmp_path)
    findings = lint(package(rule.bad["app.lpk"]))
    assert [finding.rule for finding in findings] == [rule.name]
    assert_snapshot(rule.name, render_findings(findings))
    assert lint(package(rule.good["app.lpk"])) == []


@pytest.mark.parametrize("case", ["pax", "zip", "ends with a zip"])
def test_truncation_at_any_byte_is_detected(case):
    for size in range(len(VALID[case])):
        with pytest.raises(ArchiveError):
            read_lpk("app.lpk", io.BytesIO(VALID[case][:size]))


@given(
    st.sampled_from(sorted(VALID)),
    st.lists(st.tuples(st.integers(0, 3000), st.binary(min_size=1, max_size=4))),
)
def test_a_corrupted_package_fails_to_open_or_has_correct_file_sizes(case, changes):
    data = VALID[case]
    for offset, new in changes:
        data = patched(data, offset % len(data), new)
    try:
        tree = read_lpk("app.lpk", io.BytesIO(data))
    except ArchiveError as error:
        assert error.reason and error.hint
        return
    for path, kind in tree.walk(""):
        assert kind != "file" or len(tree.read(path, 1 << 20)) == tree.entries[path].size


def test_the_number_of_entries_is_capped(lint, monkeypatch):
    monkeypatch.setattr(archive, "MAX_ENTRIES", 50)
    assert lint(tar(APP, *(entry(str(n)) for n in range(48)))) == []
    assert [f.rule for f in lint(tar(APP, entry("a", type=tarfile.DIRTYPE) * 49))] == ["lpk-limit"]


def test_a_huge_compressed_skill_is_not_read_whole(lint):
    (finding,) = [f for f in lint(zipped(LEGACY | {SKILL: b"a" * (50 << 20)})) if f.severity == "error"]
    assert finding.path.endswith("app.lpk/" + SKILL) and "1 MiB" in finding.message


def test_the_tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app.lpk").write_bytes(
        tar({"b/y": b"old", "b/x": b"1", "../z": b""}, entry("b/y", b"new"), link("a", "b"))
    )
    with open_lpk(tmp_path / "app.lpk") as tree:
        assert list(tree.walk("")) == [("a", "link"), ("b", "dir"), ("b/x", "file"), ("b/y", "file")]
        assert (tree.read("b/y", 10), tree.label("b/y"), tree.entry("a")) == (b"new", "app.lpk/b/y", None)
        with pytest.raises(OSError):
            tree.open("a")
    assert os.listdir() == ["app.lpk"]


def test_a_rule_can_be_ignored(lint):
    assert lint(tar(APP | {"devshell": b""}), ignore=frozenset({"lpk-devshell"})) == []


def test_validate_points_inside_the_package(tmp_path):
    (tmp_path / "app.lpk").write_bytes(tar(APP | {SKILL: b"---\nname: a\ndescription: Use when: x\n---\n"}))
    done = run("validate", "app.lpk", "--format", "json", cwd=tmp_path)
    (found,) = [
        f
        for f in json.loads(done.stdout)["findings"]
        if f["path"] == "app.lpk/" + SKILL and f["line"] == 3 and "colon" in f["message"]
    ]
    assert (found["column"], found["fixable"]) == (14, False)
