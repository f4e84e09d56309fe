"""Parses `--backend` and `--run`, which say where each app's services run locally."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import httpx2

from lzcres_cli.author.dev.apps import App, find_app
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.safe import nearest

_Origins = dict[str, str]  # by service, where "" is the default


@dataclass(frozen=True, slots=True)
class ServerCommand:
    app: App
    service: str  # empty for the default backend
    command: str
    origin: str | None  # where it will listen, if `--backend` specifies that

    @property
    def hint(self) -> str:
        """Advice for a command that fails and seems to start with a misspelled service."""
        name, sign, _rest = self.command.partition("=")
        if not self.service and sign and (close := nearest(name, self.app.config.containers, 0.6)):
            return _(
                "{name} is not a service, so it was treated as a variable. Did you mean {service}?",
                name=name,
                service=close,
            )
        return ""


def assign_backends(apps: Sequence[App], backends: Sequence[str], runs: Sequence[str]) -> list[ServerCommand]:
    """Set each app's backends, and return the servers to start."""
    shared, own = _parse_backends(apps, backends)
    planned: dict[tuple[str, str], ServerCommand] = {}
    for text in runs:
        named, app, service, command = _parse_run(apps, text)
        if (app.package, service) in planned:
            message = _("More than one `--run` for {package}.", package=service or app.package)
            hint = _('Specify the project or service for each: `--run "[PROJECT:][SERVICE=]COMMAND"`.')
            raise UsageError(message, hint)
        origin = own[app.package].get(service.lower())
        if origin is None and (service or not named):
            origin = shared.get(service.lower())
        planned[app.package, service] = ServerCommand(app, service, command, origin)
    for app in apps:
        app.backends = shared | own[app.package]
    return list(planned.values())


def _parse_backends(apps: Sequence[App], backends: Sequence[str]) -> tuple[_Origins, dict[str, _Origins]]:
    """The origins for all apps, and those for each one by its package."""
    shared: _Origins = {}
    own: dict[str, _Origins] = {app.package: {} for app in apps}
    for text in backends:
        app, rest = _split_project(apps, text)
        service, origin = _parse_backend(apps, rest)
        if service:
            _check_service([app] if app else apps, service)
        table = own[app.package] if app else shared
        if table.setdefault(service, origin) != origin:
            message = _(
                "Conflicting `--backend` values for the same service: {first} and {second}.",
                first=table[service],
                second=origin,
            )
            hint = _("Specify the project or service for each: `--backend [PROJECT:][SERVICE=]URL`.")
            raise UsageError(message, hint)
    return shared, own


def _parse_run(apps: Sequence[App], text: str) -> tuple[bool, App, str, str]:
    """Whether a `--run` names its project, and its app, service and command."""
    named, command = _split_project(apps, text)
    if not named and (mistyped := re.match(r"([\w./-]{2,}):[^/\\]", command)):
        require_app(apps, mistyped[1])
    app = named or apps[0]
    service, sign, rest = command.partition("=")
    if sign and service in app.config.containers:
        command = rest
    else:
        service = ""
    if not command.strip():
        raise UsageError(_("`--run` requires a command."), _('For example: `--run "python app/server.py"`.'))
    return named is not None, app, service, command


def require_app(apps: Sequence[App], name: str) -> App:
    if app := find_app(apps, name):
        return app
    hint = _(
        "Use a project path from the command line, or one of: {packages!s}.",
        packages=listed(app.package for app in apps),
    )
    raise UsageError(_("Unknown project {name}.", name=name), hint)


def _split_project(apps: Sequence[App], text: str) -> tuple[App | None, str]:
    """Split off a `PROJECT:` prefix. Tries every colon, because a Windows path contains one."""
    for colon in re.finditer(r":(?!//)", text):
        if app := find_app(apps, text[: colon.start()]):
            return app, text[colon.end() :]
    return None, text


def _parse_backend(apps: Sequence[App], text: str) -> tuple[str, str]:
    if unknown := re.match(r"([^=]+):(?:[\w.-]+=)?https?://", text):
        require_app(apps, unknown[1])
    service = ""
    address = text
    if named := re.match(r"([\w.-]+)=(.*)", text, re.DOTALL):
        service = named[1].lower()
        address = named[2]
    try:
        url = httpx2.URL(address)
    except (httpx2.InvalidURL, UnicodeError):
        url = httpx2.URL()
    valid = re.fullmatch(rb"[\w.:-]+", url.raw_host) and (url.port is None or 0 < url.port < 65536)
    if url.scheme not in ("http", "https") or not valid or url.userinfo:
        message = _("Invalid backend URL {address}.", address=address)
        raise UsageError(
            message, _("Use a URL with a scheme, a host and a port, such as `http://127.0.0.1:8000`.")
        )
    origin = f"{url.scheme}://{url.netloc.decode()}"
    if url.raw_path != b"/" or url.fragment:
        message = _(
            "The backend URL {address} must not have a path. The manifest's routes set the path.",
            address=address,
        )
        hint = _("Use {origin}.", origin=origin)
        raise UsageError(message, hint)
    return service, origin


def _check_service(apps: Sequence[App], service: str) -> None:
    known = sorted({name.lower() for app in apps for name in app.config.services})
    if service not in known:
        raise UsageError(
            _("Unknown service {service}: it is not in any manifest.", service=service),
            _("Omit the service name, or use one of: {services!s}.", services=listed(known)),
        )
