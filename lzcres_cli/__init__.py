"""Tools for Lazycat packages that export or import Agent Skills and MCP providers.

The names in `__all__` are the public library. Every submodule is private.
"""

from typing import TYPE_CHECKING

__version__ = "0.3.0"
__all__ = [
    "Agent",
    "Changes",
    "LzcresError",
    "Model",
    "Problem",
    "Provider",
    "Resources",
    "Skill",
    "Step",
    "ToolUse",
    "Toolbox",
    "changes",
    "connect",
    "discover",
    "open_toolbox",
    "skills_prompt",
    "verify_caller",
]

if TYPE_CHECKING:
    from lzcres_cli.box.agent.loop import Agent, Step
    from lzcres_cli.box.agent.model import Model
    from lzcres_cli.box.discovery.prompt import skills_prompt
    from lzcres_cli.box.discovery.resources import Problem, Provider, Resources, Skill, discover
    from lzcres_cli.box.discovery.updates import Changes, changes
    from lzcres_cli.box.toolbox.provider import ToolUse
    from lzcres_cli.box.toolbox.toolbox import Toolbox, connect, open_toolbox
    from lzcres_cli.core.errors import LzcresError
    from lzcres_cli.mcp.protocol.caller import verify_caller
else:
    # Loaded on first use: every run of the command imports this file, and the MCP SDK is slow to load.
    _HOMES = {
        "core.errors": ("LzcresError",),
        "box.agent.loop": ("Agent", "Step"),
        "box.agent.model": ("Model",),
        "box.toolbox.provider": ("ToolUse",),
        "box.discovery.prompt": ("skills_prompt",),
        "box.discovery.resources": ("Problem", "Provider", "Resources", "Skill", "discover"),
        "mcp.protocol.caller": ("verify_caller",),
        "box.toolbox.toolbox": ("Toolbox", "connect", "open_toolbox"),
        "box.discovery.updates": ("Changes", "changes"),
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
