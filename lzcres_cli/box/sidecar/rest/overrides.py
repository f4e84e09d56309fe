"""Rejects a parameter that a framework would take for the method, the credentials or the caller."""

import re
from urllib.parse import parse_qsl

from lzcres_cli.box.sidecar.rest.arguments import InvalidArguments
from lzcres_cli.box.sidecar.rest.encoding import Given, pairs
from lzcres_cli.core.i18n import _
from lzcres_cli.project.server_file.argument import Argument
from lzcres_cli.project.server_file.auth import Auth
from lzcres_cli.project.server_file.operation import Operation

# These names are in the form that `comparable` gives.
_METHOD_KEY = re.compile(r"_+(?:http)?method|\$httpmethod|x_(?:http_|original_)?method(?:_override)?")
_CALLER_HEADER = re.compile(
    r"sudo|(?:x_)?remote_(?:user|groups?|email)|x_(?:webauth|auth_request|authentik)_.*|x_original_uri|x_real_ip"
)


def check_overrides(operation: Operation, given: Given, auth: Auth) -> None:
    credentials = {comparable(each.name) for each in auth.credentials if each.place == "query"}
    is_form = "form" in operation.media_type
    for argument, value in given:
        if "const" in argument.schema or len(argument.schema.get("enum") or ()) == 1:
            continue  # the author chose the value
        # Some frameworks merge a form with the query.
        is_parameter = argument.place == "query" or (is_form and argument.in_body)
        for key in _chosen_keys(argument, value, is_form):
            name = comparable(key)
            if (
                _METHOD_KEY.fullmatch(name)
                or (is_parameter and name in credentials)
                or (argument.place == "header" and _CALLER_HEADER.fullmatch(name))
            ):
                message = _("{name} is reserved: it could replace the method or the credentials.", name=key)
                raise InvalidArguments(message)


def comparable(key: str) -> str:
    """A parameter's name as the most lenient framework reads it. To PHP, `.method[]` is `_method`."""
    name = re.split(r"[\[\]\0]", key.strip().lower().lstrip("[]"))[0]
    return re.sub(r"[-. ]", "_", name)


def _chosen_keys(argument: Argument, value: object, is_form: bool) -> list[str]:
    """The top-level names that an argument adds to a request."""
    if argument.place in ("path", "send"):
        return []
    if argument.place == "query":
        return [key for key, _value in pairs(argument, value)]
    if argument.place != "whole-body":
        return [argument.key]
    if is_form and isinstance(value, str):
        return [key for key, _value in parse_qsl(value.replace(";", "&"), keep_blank_values=True)]
    return list(value) if isinstance(value, dict) else []
