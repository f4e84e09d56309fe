"""What `init` sets up for editors and hooks, and the language of its comments."""

import ast
import json
import os
import re
import subprocess
import tarfile

import pytest
import yaml

import programs
from lzcres_cli.author.scaffold.editors import schema_files
from support.project import REPOSITORY, commit_all, run, write

TEMPLATES = ["demo", "skills", "server", "agent", "agent --host opencode"]
API = {"openapi": "3.0.3", "info": {"title": "Notes"}, "paths": {"/notes": {"get": {"summary": "List"}}}}


def comments(path):
    """The comments and docstrings of a file, except the docstrings of tools, which models read."""
    text = path.read_text("utf-8")
    found = re.findall(r"(?m)(?:^ *|  )(?:#|//) (?!yaml-language-server| +lzcres)(.*)", text)
    if path.suffix == ".py":
        for node in ast.walk(ast.parse(text)):
            documented = isinstance(node, ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
            if documented and not any(".tool" in ast.unparse(d) for d in getattr(node, "decorator_list", ())):
                found += re.findall(r"(?m)^\S.*", ast.get_docstring(node) or "")
    return found


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("template", TEMPLATES)
def test_a_template_is_clean_and_has_comments_in_its_language(tmp_path, template, language):
    assert run("init", "--template", *template.split(), "--lang", language, cwd=tmp_path).returncode == 0
    assert run("validate", "--strict", cwd=tmp_path).returncode == 0
    paths = [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".md"]
    found = [comment for path in paths for comment in comments(path)]
    assert found and [each for each in found if each.isascii() != (language == "en")] == []
    assert not any(str(REPOSITORY) in path.read_text("utf-8") for path in paths)


def test_init_keeps_and_extends_existing_files(tmp_path):
    hooks = "# mine\nrepos:\n- repo: meta\n  hooks:\n  - id: identity\n"
    mine = {".gitignore": "\ufeff.env\r\n*.lpk", ".pre-commit-config.yaml": hooks, ".lzcres.yml": "# mine\n"}
    mine |= {".gitattributes": "* -text\n", ".github/workflows/ci.yml": "on: push\n"}
    done = run("init", "--template", "server", cwd=write(tmp_path, mine))
    assert done.returncode == 0 and "Kept your `.github/workflows/ci.yml`" in done.stdout
    assert all((tmp_path / name).read_bytes().startswith(text.encode()) for name, text in mine.items())
    assert b"*.lpk\r\n/.data/\r\n" in (tmp_path / ".gitignore").read_bytes()
    repos = yaml.safe_load((tmp_path / ".pre-commit-config.yaml").read_bytes())["repos"]
    assert [each["hooks"][0]["id"] for each in repos] == ["identity", "lzcres"]


def test_add_schemas_sets_up_a_project_and_packs_no_more_files(demo, tmp_path):
    def packed():
        assert run("build", "-o", tmp_path / "a.lpk", cwd=demo).returncode == 0
        with tarfile.open(tmp_path / "a.lpk") as archive:
            return archive.getnames()

    before = packed()
    write(demo, {".schemas/mcp.schema.json": "{}"})
    assert run("add", "schemas", cwd=demo).returncode == 0
    assert all((demo / path).read_text("utf-8") == text for path, text in schema_files().items())
    assert "=../../../.schemas/mcp" in (demo / "resources/mcp-providers/default/mcp.yml").read_text()
    assert packed() == before
    assert "No files were changed" in run("add", "schemas", cwd=demo).stdout


class LanguageServer:
    def __init__(self, process):
        self.process = process

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self, wanted):
        while True:
            length = int(self.process.stdout.readline().split(b":")[1])
            self.process.stdout.readline()
            message = json.loads(self.process.stdout.read(length))
            if message.get("method") == "workspace/configuration":
                offline = {"schemaStore": {"enable": False}, "kubernetesCRDStore": {"enable": False}}
                offline |= {"validate": True, "completion": True}
                items = message["params"]["items"]
                self.send(id=message["id"], result=[offline if i["section"] == "yaml" else {} for i in items])
            elif wanted(message):
                return message

    def ask(self, method, **params):
        self.send(id=method, method=method, params=params)
        return self.receive(lambda message: message.get("id") == method)["result"]

    def open(self, uri, text):
        """Open a document, and return its diagnostics."""
        document = {"uri": uri, "languageId": "yaml", "version": 1, "text": text}
        self.send(method="textDocument/didOpen", params={"textDocument": document})
        return self.receive(lambda each: each.get("params", {}).get("uri") == uri)["params"]["diagnostics"]


@pytest.mark.extra
def test_the_language_server_completes_and_accepts_every_file(tool, tmp_path):
    program = tool("yaml-language-server/node_modules/.bin/yaml-language-server")
    folder = write(tmp_path / "我的 app", {"api.json": json.dumps(API)})
    run("init", "--template", "server", cwd=folder)
    add = ["add", "mcp", "notes", "--openapi", "api.json", "--service", "web", "--auth", "X-Key: {token}"]
    assert run(*add, cwd=folder).returncode == 0
    keys = {
        "package.yml": "min_os_version",
        "lzc-build.yml": "resource_exports",
        "lzc-manifest.yml": "services",
        "lzc-deploy-params.yml": "params",
        "resources/mcp-providers/notes/mcp.yml": "endpoint",
        "app/notes.server.yml": "api",
        "tests/mcp/tasks.yml": "steps",
        ".lzcres.yml": "exclude",
    }
    # The time limit ends the test if the server never answers.
    command, env = ["timeout", "120", program, "--stdio"], {**os.environ, "PATH": programs.node_path()}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        server = LanguageServer(process)
        server.ask("initialize", rootUri=folder.as_uri(), capabilities={"workspace": {"configuration": True}})
        server.send(method="initialized", params={})
        for name, key in keys.items():
            uri, text = (folder / name).as_uri(), (folder / name).read_text("utf-8")
            assert server.open(uri, text) == [], name
            server.open(empty := uri + ".new", text.splitlines()[0] + "\n")
            at = {"textDocument": {"uri": empty}, "position": {"line": 1, "character": 0}}
            assert key in [item["label"] for item in server.ask("textDocument/completion", **at)["items"]]


@pytest.mark.extra
def test_pre_commit_runs_the_hook(tool, tmp_path):
    folder, command = tmp_path / "app", [tool("pre-commit/bin/pre-commit"), "run", "--all-files"]
    run("init", folder, "--template", "skills")
    commit_all(folder)
    options = {"cwd": folder, "env": {**os.environ, "PRE_COMMIT_HOME": str(tmp_path / "cache")}, "text": True}
    assert subprocess.run(command, **options).returncode == 0
    write(folder, {"resources/skills/README.md": ""})
    done = subprocess.run(command, stdout=subprocess.PIPE, **options)
    assert done.returncode == 1 and "export-not-folder" in done.stdout
