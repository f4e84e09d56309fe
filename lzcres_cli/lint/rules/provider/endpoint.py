"""Rules that check whether a request to a provider's endpoint reaches a server, and at which path."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lzcres_cli.core.findings import Finding
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.project import Project
from lzcres_cli.project.provider import ProviderFile
from lzcres_cli.project.rules import examples as ex

if TYPE_CHECKING:
    from lzcres_cli.project.manifest.manifest import Manifest

_UPSTREAM = (
    "  upstreams:\n    - location: /mcp\n"
    "      backend: http://{host}:8000\n      disable_trim_location: true\n"
)
_LAUNCHED = _UPSTREAM.format(host="127.0.0.1") + "      backend_launch_command: serve\n"

UNSERVED = Rule(
    "endpoint-unserved",
    "warning",
    N_("A provider is exported, but the app has no server for it."),
    N_(
        "Agents find the provider but cannot connect to it. "
        "This is only a note if the project has no manifest yet."
    ),
    N_("Inferred: a package without a manifest or without routes cannot answer requests."),
    bad=ex.manifest(""),
    good=ex.manifest(),
)
UNROUTED = Rule(
    "endpoint-unrouted",
    "warning",
    N_("No route matches the endpoint."),
    N_("The router cannot forward an agent's requests to the server."),
    N_("Inferred from Lazycat's documentation and from real manifests."),
    bad=ex.manifest("  routes:\n    - /api/=http://web:8000\n"),
    good=ex.manifest(),
)
PREFIX_CUT = Rule(
    "endpoint-prefix-cut",
    "warning",
    N_("The route changes the endpoint's path before the request reaches the server."),
    N_(
        "A route strips its location from the path, so a server that listens on `/mcp` receives `/`. "
        "This is only a note if the server still receives `/mcp`."
    ),
    N_("Lazycat's documentation. Two real apps had to fix this problem."),
    bad=ex.manifest("  routes:\n    - /mcp=http://web:8000\n"),
    good=ex.manifest(_UPSTREAM.format(host="web")),
)
STATIC = Rule(
    "endpoint-static",
    "warning",
    N_("The endpoint matches a `file://` route."),
    N_("A `file://` route serves static files and cannot answer MCP requests."),
    N_("Lazycat's documentation. The priority between overlapping routes is inferred."),
    bad=ex.manifest("  routes:\n    - /=file:///lzcapp/var/site\n"),
    good=ex.manifest("  routes:\n    - /=file:///lzcapp/var/site\n" + _UPSTREAM.format(host="web")),
)
SERVICE_UNKNOWN = Rule(
    "endpoint-service-unknown",
    "warning",
    N_("The endpoint's route points to a service that the app does not define."),
    N_("The service name cannot be resolved, so every request fails at the router."),
    N_("Lazycat's documentation on service names."),
    bad=ex.manifest("  routes:\n    - /=http://server:8000\n"),
    good=ex.manifest(),
)
HOST_FORWARDED = Rule(
    "endpoint-host-forwarded",
    "note",
    N_("A server on a loopback address receives the app's public name in the Host header."),
    N_(
        "The MCP libraries for Python, TypeScript and Go reject such requests by default. "
        "Run `lzcres probe` to check your server."
    ),
    N_("Inferred. A real app needed a workaround for this problem."),
    bad=ex.manifest(_LAUNCHED),
    good=ex.manifest(_LAUNCHED + "      use_backend_host: true\n"),
)


def check_endpoint(project: Project, provider: ProviderFile) -> Iterator[Finding]:
    node, manifest = provider.node, project.manifest
    if node is None or provider.endpoint is None:
        return
    path = provider.endpoint.partition("?")[0]
    if manifest is None:
        # Otherwise the manifest is generated, or another rule reports it.
        if not project.build.top.get("manifest") and not project.tree.exists("lzc-manifest.yaml"):
            message = _("No server handles {path} yet: the package has no manifest.", path=path)
            hint = _(
                "Add an lzc-manifest.yml that runs a server. "
                "For an example, run `lzcres init --template server`."
            )
            yield UNSERVED.at(node, message, hint, severity="note")
        return
    from lzcres_cli.lint.rules.provider.routes import check_routes  # slow to import

    yield from check_routes(project, manifest, node, provider.endpoint)


def add_upstream(path: str, manifest: "Manifest | None") -> str:
    """The hint that tells the user which upstream to add for `path`."""
    from lzcres_cli.project.manifest.upstreams import new_upstream

    rule = new_upstream(path, manifest)
    return _("Add {rule:.300} to `application.upstreams`.", rule=f"- {rule}")
