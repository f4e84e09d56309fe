"""What `lzcres serve` does. A packed sidecar starts here, without the time and memory that typer takes."""

import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from lzcres_cli.box.sidecar import run
from lzcres_cli.box.sidecar.secrets import Secrets
from lzcres_cli.box.sidecar.source import BUDGET, Setup
from lzcres_cli.cli import output
from lzcres_cli.cli.render.findings import render_findings
from lzcres_cli.core.errors import CheckFailed, LzcresError, UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.safe import printable
from lzcres_cli.mcp.proxy import listener
from lzcres_cli.mcp.server.server import Server
from lzcres_cli.project.server_file import HOST_VARIABLE, SUFFIX
from lzcres_cli.project.server_file.checks import check_server_file, stops_the_server
from lzcres_cli.project.server_file.file import ServerFile
from lzcres_cli.project.server_file.kinds import load


def serve_file(
    file: Path, address: tuple[str, int] | None, api: str | None = None, cwd: Path | None = None
) -> None:
    """Serve until a signal arrives. Without an address, serve over stdio."""
    secrets = Secrets.from_environment(os.environ, file.name.removesuffix(SUFFIX))
    config = _read(file)
    setup = Setup((cwd or file.parent).absolute(), api, secrets, _log, os.environ.get(HOST_VARIABLE, ""))
    source = run.make_source(config, setup)
    admins_only = config.admins_only
    del config  # the parsed YAML is several times the size of the tools
    for problem in source.missing_secrets:
        _log(output.diagnostic("warning", problem.message, problem.hint, stream=sys.stderr))
    server = Server(source, BUDGET, log=_log_error)
    if address is None:
        run.run(source, partial(run.over_stdio, server, output.echo_message))
        return
    host, port = address
    with listener.listen(port, host, hint=_("Choose another with `--port` or `--listen`.")) as socket:
        host, port = socket.getsockname()
        ready = partial(_log, _ready(printable(file.name), f"http://{host}:{port}/mcp", admins_only))
        run.run(source, partial(run.over_http, server, socket, admins_only, ready))


def _read(path: Path) -> ServerFile:
    if not path.is_file():
        message = _("Cannot find the server file {path:.200}.", path=path)
        raise UsageError(message, _("Create one with `lzcres add mcp`."))
    file = load(path)
    findings = [finding for finding in check_server_file(file) if finding.severity != "note"]
    if findings:
        _log(render_findings(findings).rstrip())
    if first := next(filter(stops_the_server, findings), None):
        hint = _("The first is at {place!s}: {reason!s}", place=printable(first.where), reason=first.message)
        raise CheckFailed(_("The server file has errors, so the server did not start."), hint)
    return file


def _ready(name: str, url: str, admins_only: bool) -> str:
    if admins_only:
        return _("Serving {file!s} at {url!s} for administrators only.", file=name, url=url)
    return _("Serving {file!s} at {url!s} for all users.", file=name, url=url)


def _log(line: str) -> None:
    with suppress(OSError, output.OutputClosed):  # a full disk must not stop the server
        output.notice(line)


def _log_error(error: LzcresError) -> None:
    _log(output.diagnostic("error", error.message, error.hint, stream=sys.stderr))
