"""Declares the deploy parameters in which a user enters a sidecar's secrets."""

import re
from contextlib import suppress

from lzcres_cli.author.scaffold.add import Addition
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.mcp.protocol.names import short_hash
from lzcres_cli.project.project import PACKAGE_FILE
from lzcres_cli.project.server_file.placeholders import PASSWORD, TOKEN, USERNAME, parameter_id

# These are for the app's users, so they are in both languages whatever the author's is.
_WORDING: dict[str, tuple[tuple[str, str], ...]] = {
    TOKEN: (
        (
            "API token for agents",
            "Agents use this token to call the app. You can create it in the app and enter it later.",
        ),
        ("智能体使用的 API 令牌", "智能体用此令牌调用本应用。可以先安装，在应用中创建令牌后再填写。"),
    ),
    USERNAME: (
        ("User name for agents", "Agents sign in to the app with this account. You can enter it later."),
        ("智能体使用的用户名", "智能体用此账号登录本应用。可以先安装，稍后再填写。"),
    ),
    PASSWORD: (
        ("Password for agents", "The password of the account that agents use. You can enter it later."),
        ("智能体使用的密码", "智能体所用账号的密码。可以先安装，稍后再填写。"),
    ),
}
_USAGE = (
    "To let agents use this app, open its deploy parameters from the app list, and fill in those for agents.",
    "如需让智能体使用本应用，请在应用列表中打开本应用的部署参数，填写供智能体使用的各项。",
)


def add_parameter(addition: Addition, server_id: str, secret: str) -> str:
    """Declare one, and return the template action that reads it."""
    project = addition.project
    name = parameter_id(server_id, secret)
    if name in project.parameters:
        name += f"_{short_hash(server_id)}"
    suffix = "" if server_id == "default" else f" ({server_id})"
    english, chinese = ({"name": title + suffix, "description": about} for title, about in _WORDING[secret])
    # Optional, because most apps can create an account or a token only after they are installed.
    parameter = {"id": name, "type": "string" if secret == USERNAME else "secret", "optional": True}
    addition.changes.append(project.parameters_path, ("params",), parameter | english)
    addition.changes.set(project.parameters_path, ("locales", "zh", name), chinese)
    addition.notices.append(_("The user fills in the deploy parameter {name}.", name=name))
    return f'{{{{ .U.{name} | default "" }}}}'


def explain_in_usage(addition: Addition) -> None:
    """The installer shows no form if every parameter is optional, so `usage` says where they are."""
    changes = addition.changes
    places: list[tuple[str, tuple[str, ...], str]] = [
        (addition.project.manifest_path, ("usage",), "\n".join(_USAGE))
    ]
    for path in (addition.project.manifest_path, PACKAGE_FILE):
        for language, texts in changes.document(path).top.entries_at("locales").items():
            if texts.get("usage"):  # it is shown instead of the manifest's
                places.append((path, ("locales", language, "usage"), _USAGE[language.startswith("zh")]))
    for path, keys, sentence in places:
        node = changes.document(path).top.get(*keys)
        old = node.raw.rstrip() if node else ""
        is_editable = node is None or (node.verbatim and "{{" not in node.span.text)
        if is_editable and not re.search(r"(?i)deploy parameters|部署参数", old):
            with suppress(UsageError):  # the tools' errors say it too
                changes.set(path, keys, f"{old}\n\n{sentence}".lstrip())
