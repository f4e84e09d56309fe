"""No secret is packed or copied, and files that only look private are."""

import os
import subprocess

import pytest

from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.rule import Symlink
from support.building import build
from support.linting import check, lay
from support.project import commit_all, read_files, write

TOKEN = "ghp_" + "Zq8Lm3Vx7Rt2Kw9Bn4Hs6Jd1Fy5Pc0GeUaTi"
BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
KEY = f"-----BEGIN PRIVATE KEY-----\n{BODY}\n-----END PRIVATE KEY-----\n"
CERTIFICATE = KEY.replace("PRIVATE KEY", "CERTIFICATE")
CONTENT = ex.build("contentdir: app\n")
SECRETS = {
    ".env": "MODE=dev\nexport DB_PASSWORD='open sesame'\n",
    ".env.production": "DATABASE_URL=postgres://app:hunter2@db/app\n",
    "deep/prod.env": "STRIPE_KEY=rk_live_51HqLyjWDarjtT1zdp7\n",
    ".env.local": "API_KEY=hunter2\r\n".encode("utf-16"),
    ".npmrc": "//registry.example.com/:_authToken=hunter2\n",
    ".netrc": "machine example.com login me password hunter2\n",
    ".git-credentials": "https://me:hunter2@example.com\n",
    ".pgpass": "db:5432:app:me:hunter2\n",
    ".aws/credentials": "[default]\naws_secret_access_key = hunter2\n",
    ".docker/config.json": '{"auths":{"example.com":{"auth":"bWU6aHVudGVyMg=="}}}',
    ".ssh/id_ed25519": KEY.replace("PRIVATE", "OPENSSH PRIVATE"),
    "token.json": '{"refresh_token": "1//hunter2"}',
    "client_secret_1.json": '{"installed":{"client_secret":"hunter2"}}',
    "api_key.txt": "9f8e7d6c5b4a39281706\n",
    "project-4f2a.json": '{"private_key": "' + KEY.replace("\n", "\\n") + '"}',
    "tls/server.pem": CERTIFICATE + KEY,
    "requirements.txt": "--extra-index-url https://me:hunter2@example.com/simple\n",
    "release.p12": b"0\x82\0",
    "main.py": f'TOKEN = "{TOKEN}"\n',
}
HARMLESS = {
    ".env": "MODE=release\nMAX_TOKENS=4096\nAPI_KEY=\nTOKEN=${TOKEN}\n# PASSWORD=hunter2\nSORT_KEY=name\n",
    ".env.example": "API_KEY=hunter2\n",
    ".npmrc": "registry=https://registry.example.com\n//example.com/:_authToken=${NPM_TOKEN}\n",
    ".ssh/id_ed25519.pub": f"ssh-ed25519 {BODY}\n",
    "requirements.txt": "google-auth==2.40.1\n",
    "bin/get-token": "#!/usr/bin/env python\ntoken = argument\n",
    "ca.pem": CERTIFICATE,
    "truststore.jks": b"\xfe\xed\0",
    "tokens.json": '{"button": {"token": "color.primary"}}',
    "locales/de/auth.json": '{"password": "Passwort"}',
    "parse.js": 'const start = "-----BEGIN PRIVATE KEY-----", css = "sk-fading-circle-spinner-delay-2s";',
    "tests/server.key": KEY,
    "node_modules/a/.env": "TOKEN=hunter2\n",
    "vendor/a/server.key": KEY,
    "libs/a/server.key": KEY,
    "libs/a-1.dist-info/RECORD": "a/server.key,,\n",
}


def errors(folder):
    findings = (finding for finding in check(folder) if finding.severity == "error")
    return [(os.path.relpath(each.path, folder).replace(os.sep, "/"), each.rule) for each in findings]


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


@pytest.mark.parametrize("folder", ["app", ex.SKILL_FOLDER])
def test_each_secret_is_one_error(demo, folder):
    write(demo, CONTENT | {"app/a": ""} | under(folder, SECRETS))
    assert [path for path, _rule in errors(demo)] == sorted(under(folder, SECRETS))
    assert "hunter2" not in str(check(demo)) and TOKEN not in str(check(demo))


@pytest.mark.parametrize("folder", ["app", ex.SKILL_FOLDER])
def test_files_that_only_look_private(demo, folder):
    write(demo, CONTENT | {"app/a": "", ".gitignore": "*.pem\n"} | under(folder, HARMLESS))
    assert errors(demo) == []


@pytest.mark.parametrize("key", ["contentdir", "ai-pod-service", "browser-extension"])
def test_a_project_that_packs_itself(demo, key):
    write(demo, ex.build(f"{key}: ./\n") | {".env": "TOKEN=hunter2\n", ".git/config": "[core]\n"})
    assert errors(demo) == [(".env", "content-secret"), (".git", "content-secret")]


def test_what_git_ignores(demo):
    files = {".env.local": "A=1\n", "token.json": "{}", "config.json": '{"password": "hunter2"}'}
    harmless = {"bundle.js": "password:a1b2c3d4", "data.json": "{}", "dist/.env": "A=1\n", ".env": "A=1\n"}
    harmless["out/tokens.json"] = "{}"
    ignored = "[\n\\\n.env*\n*.json\nbundle.js\ndist/\napp/out/*\n"
    commit_all(write(demo, CONTENT | {".gitignore": ignored} | under("app", files | harmless)))
    subprocess.run(["git", "add", "-f", "app/.env"], cwd=demo, check=True)
    assert [path for path, _rule in errors(demo)] == sorted(under("app", files))
    write(demo, {"app/.gitignore": "!.env.local\n!*.json\n"})
    assert errors(demo) == []


@pytest.mark.parametrize("settings", ["", "exclude: [app, resources]\n"])
@pytest.mark.parametrize(
    ("folder", "rule"), [("app", "content-secret"), (ex.SKILL_FOLDER, "resource-private-file")]
)
def test_only_ignoring_the_rule_lets_a_secret_through(demo, folder, rule, settings):
    write(demo, CONTENT | {"app/a": "", f"{folder}/server.key": KEY, ".lzcres.yml": settings})
    with pytest.raises(CheckFailed, match="secrets"):
        build(demo, force=True)
    assert not list(demo.glob("*.lpk"))
    write(demo, {".lzcres.yml": f"{settings}per-file-ignores: {{server.key: [{rule}]}}\n"})
    package = build(demo)
    (demo / ".lzcres.yml").unlink()
    assert [finding.rule for finding in check(package)] == [rule]


@pytest.mark.skipif(os.name == "nt", reason="needs sh and symlinks")
def test_a_buildscripts_files_and_links(demo):
    script = "buildscript: cp .env dist/ && ln -s ../.env dist/settings\ncontentdir: dist\n"
    lay(demo, ex.build(script) | {".env": "TOKEN=hunter2\n", "dist/box.env": Symlink("/lzcapp/var/.env")})
    with pytest.raises(CheckFailed):
        build(demo)
    assert [path for path, _rule in errors(demo)] == ["dist/.env", "dist/settings"]


def test_a_copy_of_a_skill_has_no_secret(demo, tmp_path):
    kept = {"SKILL.md": ex.skill_text("name: a\n" + ex.DESCRIPTION), ".env.example": "TOKEN=\n"}
    skill = lay(tmp_path / "a", SECRETS | kept | {"notes.txt": Symlink(".netrc")})
    addition = Addition(demo)
    addition.existing_skills([skill])
    addition.changes.save()
    assert read_files(demo / "resources/skills/a").keys() == kept.keys()
    assert "to keep secrets out of the package: `.aws/credentials`" in addition.notices[0]
