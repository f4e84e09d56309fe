"""The targets of `fuzz.py` and their invariants. They use neither the disk nor the network."""

import asyncio
import io
import json
import tarfile
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from random import Random

import fuzz_documents
import httpx2

from lzcres_cli.author.package.documents import document_items, read_metadata
from lzcres_cli.author.package.yaml_writer import write_yaml
from lzcres_cli.core.decode import decode
from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.findings import ReadProblem
from lzcres_cli.core.source import Source, Span
from lzcres_cli.formats.yaml.frontmatter import read_frontmatter
from lzcres_cli.formats.yaml.nodes import Node
from lzcres_cli.formats.yaml.reader import read_yaml
from lzcres_cli.lint.project import LintOptions, lint_project
from lzcres_cli.lint.rules.package import archive
from lzcres_cli.lint.rules.rule import run_checks
from lzcres_cli.lint.rules.subjects import PackageSubject
from lzcres_cli.mcp.client.channels import Streamable
from lzcres_cli.mcp.client.connection import Connection
from lzcres_cli.mcp.client.failure import Failure
from lzcres_cli.mcp.client.legacy_sse import LegacySse
from lzcres_cli.mcp.client.target import Target
from lzcres_cli.mcp.client.wire import Wire, background
from lzcres_cli.project.lpk.archive import LpkTree, read_lpk
from lzcres_cli.project.lpk.member import ArchiveError, Member
from lzcres_cli.project.lpk.signature import read_signature
from lzcres_cli.project.manifest.render import deployed_manifest
from lzcres_cli.project.project import PackedProject, Project
from lzcres_cli.project.tree import Entry
from support import archives, yaml_documents

SKILL = b"---\nname: a\ndescription: >\n  Use it: now\nmetadata: {a: [1]}\n---\n# A\n[b](b.md) `c/d`\n"
MANIFEST = b"""name: Old
application:
#@build if env.A=1
  subdomain: "{{ .U.a }}"
#@build else
  subdomain: b
#@build end
  #@build include more.yml
{{- if .U.b }}
usage: a
{{- else }}
usage: b
{{- end }}
"""
PROJECT = {
    "package.yml": archives.APP["package.yml"],
    "lzc-build.yml": b"envs: [A=1]\n"
    b"resource_exports: [{kind: mcp-providers, source: p}, {kind: skills, source: s}]",
    "p/default/mcp.yml": b"endpoint: /mcp\n",
    "more.yml": b"routes:\n  - /=http://web:80\n",
}


def _project(files: dict[str, bytes]) -> Project:
    members = (
        Member(name, Entry("file", len(data)), partial(io.BytesIO, data)) for name, data in files.items()
    )
    return Project(LpkTree("project", io.BytesIO(), 0, "v2", members), environ={})


def _sometimes_lint(project: Project, data: bytes) -> None:
    """Lint one input in four, because the rules are much slower than the parsers."""
    if zlib.crc32(data) % 4 == 0:
        lint_project(project, LintOptions(store=True))


def _check_span(span: Span) -> None:
    assert 0 <= span.start <= span.end <= len(span.source.text)


def _check_problems(problems: list[ReadProblem]) -> None:
    for problem in problems:
        assert problem.message
        if isinstance(problem.where, Span):
            _check_span(problem.where)


def _check_places(node: Node | None, exact: bool) -> None:
    if node is None:
        return
    _check_span(node.span)
    if exact and node.style in ("'", '"'):
        assert node.span.text.endswith(node.style)
    elif exact and not node.style and node.raw.strip():
        assert node.span.text.split()[-1] == node.raw.split()[-1]
    for child in (node.key, *node.items, *node.entries.values()) if node.style != "*" else ():
        _check_places(child, exact)


def _check_fixes_converge(source: Source, read: Callable[[Source], list[ReadProblem]]) -> None:
    for _pass in range(len(source.text) + 2):
        problems = read(source)
        _check_problems(problems)
        if not (edits := [edit for problem in problems for edit in problem.edits]):
            return
        fixed = source.edited(edits)
        assert fixed.encode() != source.encode(), "a fix changes nothing"
        source = fixed
    raise AssertionError("fixes never converge")


def yaml(data: bytes) -> None:
    source, problem = decode("a.yml", data)
    root, problems = read_yaml(source)
    _check_problems([*problems, *filter(None, [problem])])
    _check_places(root, exact=not problems)
    if problems:
        _check_fixes_converge(source, lambda text: read_yaml(text)[1])
    elif root and root.entries:
        written = write_yaml(root)
        again, problems = read_yaml(Source("b.yml", written))
        if any(problem.kind == "punctuation" for problem in problems):
            return  # a key that looks like a typo is rejected on purpose
        assert again and not problems, "what was written cannot be read"
        assert _texts(again) == _texts(root), "writing changed a text"


def _texts(node: Node) -> object:
    return (
        node.string,
        [*map(_texts, node.items)],
        {key: _texts(child) for key, child in node.entries.items()},
    )


def frontmatter(data: bytes) -> None:
    source = decode("SKILL.md", data)[0]
    front = read_frontmatter(source)
    assert 0 <= front.start <= front.end <= front.body_start <= len(source.text)
    _check_places(front.root, exact=not front.problems)
    _check_fixes_converge(source, lambda text: read_frontmatter(text).problems)
    _sometimes_lint(_project(PROJECT | {"s/a/SKILL.md": data}), data)


def manifest(data: bytes) -> None:
    text, _nul, included = data.partition(b"\0")
    project = _project(PROJECT | {"lzc-manifest.yml": text} | ({"more.yml": included} if included else {}))
    assert project.manifest
    _check_problems(project.manifest.document.problems)
    _check_places(project.manifest.document.root, exact=False)
    _sometimes_lint(project, data)
    deployed_manifest(project, {"a": "x"}).containers("a")
    with suppress(CheckFailed):
        list(document_items(project, read_metadata(project)))


def routes(data: bytes) -> None:
    path, route, location, backend, suffix, public = (data.decode(errors="replace").split("\n") + [""] * 6)[
        :6
    ]
    upstream = {"location": location, "backend": backend, "trim_url_suffix": suffix}
    application = {"subdomain": "a", "routes": [route], "upstreams": [upstream], "public_path": [public]}
    files = {"lzc-manifest.yml": {"application": application}, "p/default/mcp.yml": {"endpoint": "/" + path}}
    project = _project(PROJECT | {name: json.dumps(value).encode() for name, value in files.items()})
    _sometimes_lint(project, data)
    if project.manifest and (found := project.manifest.routing.match("/" + path)):
        sent = found.backend_path("/" + path)
        assert sent.endswith(path.partition("?")[2]), "the query is lost"
        assert found.scheme == "file" or sent.startswith("/"), "the backend's path has no leading slash"


async def _read_events(data: bytes) -> None:
    async def body() -> AsyncIterator[bytes]:
        step = 1 + len(data) % 29
        for at in range(0, len(data), step):
            yield data[at : at + step]

    def answer(request: httpx2.Request) -> httpx2.Response:
        assert request.url.netloc == url.netloc, "a request left the origin"
        return httpx2.Response(200, headers={"Content-Type": "text/event-stream"}, content=body())

    url = httpx2.URL("http://127.0.0.1:1/mcp")
    target = Target("", "default", "/mcp", "url", str(url), "url", None, Connection(url=str(url)))
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}

    async def ignore(*_message: object) -> None:
        pass

    http = httpx2.AsyncClient(transport=httpx2.MockTransport(answer), trust_env=False)
    async with http, background() as tasks:
        wire = Wire(target, tasks, strict=True)
        wire.http = http
        with suppress(Failure):  # a stream with an event id is polled until the timeout
            reply = await wire.within(0.04, Streamable(wire, url, ignore).request(request, {}))
            assert isinstance(reply.result(), dict)
        with suppress(Failure):
            await (legacy := LegacySse(wire, url, ignore)).open()
            assert isinstance((await legacy.request(request, {})).result(), dict)


def events(data: bytes) -> None:
    asyncio.run(_read_events(data))


def _with_checksums(data: bytes) -> bytes:
    """Recompute tar checksums; otherwise almost every mutated header would be rejected."""
    blocks = [bytearray(data[at : at + 512]) for at in range(0, len(data), 512)]
    for block in blocks:
        if block[257:262] == b"ustar":
            block[148:156] = b"%06o\0 " % (sum(block[:148] + block[156:]) + 256)
    return b"".join(blocks)


def lpk(data: bytes) -> None:
    try:
        tree = read_lpk("a.lpk", io.BytesIO(data if data.startswith(b"PK") else _with_checksums(data)))
    except ArchiveError:
        return
    for path, kind in tree.walk(""):
        assert not {"", ".", ".."} & set(path.split("/"))
        assert kind != "file" or len(tree.read(path, 1 << 28)) == tree.entries[path].size
    run_checks(PackageSubject(tree, read_signature(tree)))
    if not archive.check_layout(tree):
        _sometimes_lint(PackedProject(tree), data)


def load(name: str) -> tuple[Callable[[bytes], None], list[bytes]]:
    """A target and its seed inputs."""
    random = Random(0)
    documents = [yaml_documents.document(random).encode() for _ in range(50)]
    reply = b'data: {"jsonrpc": "2.0", "id": 1, "result": {"tools": []}}\n\n'
    error_reply = (
        b': ping\r\ndata: {"jsonrpc": "2.0", \r\ndata: "error": {"code": 1, "message": "a"}}\r\n\r\n'
    )
    files = archives.APP | {"exports/skills/名/SKILL.md": SKILL}
    packages = [archives.tar(files, format=tarfile.PAX_FORMAT), archives.tar(archives.signed(archives.APP))]
    packages += [
        archives.tar(archives.LEGACY | {"a" * 101: b""}),
        archives.zipped(files),
        archives.zipped({"a": b""}, method=0),
    ]
    return {
        **fuzz_documents.TARGETS,
        "yaml": (yaml, [*documents, "a: 懒猫微服".encode("gbk"), "a: b".encode("utf-16")]),
        "frontmatter": (frontmatter, [SKILL, SKILL.replace(b">\n ", b""), b"\xef\xbb\xbf\n" + SKILL]),
        "manifest": (manifest, [MANIFEST, MANIFEST + b"\0a: {{ .b }}", archives.APP["manifest.yml"]]),
        "routes": (
            routes,
            [b"mcp?a=1\n/=http://web:80/a\n/mcp\nhttp://[::1]:8/mcp\n/\n!/mcp", b"a/b\n/a/=exec://80,x"],
        ),
        "events": (events, [reply, error_reply, b"event: endpoint\ndata: /messages?s=1\n\n" + reply]),
        "archive": (lpk, packages),
    }[name]
