"""All hosts, collected from the modules of this package."""

import importlib
import pkgutil

from lzcres_cli.project import hosts
from lzcres_cli.project.hosts.base import Host

_MODULES = (
    importlib.import_module(f"{hosts.__name__}.{module.name}")
    for module in pkgutil.iter_modules(hosts.__path__)
    if module.name != "registry"
)
HOSTS: dict[str, Host] = {module.HOST.name: module.HOST for module in _MODULES if hasattr(module, "HOST")}
# The hosts that `export` can install into.
AGENTS = {name: host.agent for name, host in HOSTS.items() if host.agent}
