"""Package ids, endpoints, and the URLs built from them."""

import re
from typing import Literal

GATEWAY_IP = "172.18.0.1"
TICKET_HEADER = "X-HC-USER-TICKET"
DEFAULT_ENDPOINT = "/mcp"
_PACKAGE_ID = r"[a-z][a-z0-9]*(-[a-z0-9]+)*(\.[a-z][a-z0-9]*(-[a-z0-9]+)*)*"
_RESOURCE_NAME = re.compile(r"[a-z0-9_-][a-z0-9._-]*")

EndpointProblem = Literal["empty", "url", "no-slash", "fragment", "character"]


def is_package_id(text: str) -> bool:
    return bool(re.fullmatch(_PACKAGE_ID, text))


def is_resource_name(text: str) -> bool:
    """Whether the builder accepts `text` as a kind or a resource id."""
    return bool(_RESOURCE_NAME.fullmatch(text))


def endpoint_problem(endpoint: str) -> EndpointProblem | None:
    """Return why `endpoint` is not a path with an optional query, or None if it is valid."""
    if not endpoint.strip():
        return "empty"
    if re.match(r"//|[A-Za-z][A-Za-z0-9+.-]*://", endpoint):
        return "url"
    if not endpoint.isprintable() or " " in endpoint or "\\" in endpoint:
        return "character"
    if not endpoint.startswith("/"):
        return "no-slash"
    return "fragment" if "#" in endpoint else None


def lzcx_host(package: str) -> str:
    return f"app.{package}.lzcx"


def package_of_host(host: str) -> str | None:
    """Return the package id in a Host header such as `app.<package>.lzcx:80`."""
    match = re.fullmatch(r"app\.(.+)\.lzcx\.?(?::[0-9]+)?", host.lower())
    return match[1] if match and is_package_id(match[1]) else None


def lzcx_url(package: str, endpoint: str) -> str:
    return f"http://{lzcx_host(package)}{endpoint}"
