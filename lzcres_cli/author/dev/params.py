"""Parses `--param`, and fills the values into a manifest."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, did_you_mean, listed
from lzcres_cli.core.safe import nearest
from lzcres_cli.project.manifest.manifest import Manifest
from lzcres_cli.project.manifest.parameters import Parameter
from lzcres_cli.project.manifest.render import Value, deployed_manifest, parameter_values
from lzcres_cli.project.project import Project

# Takes the place of a required value, so that only the services that use it need it.
_MISSING = "lzcres0missing0{index}0"


@dataclass(frozen=True, slots=True)
class Params:
    """One app's deploy parameters for this run."""

    values: dict[str, str] = field(default_factory=dict, repr=False)
    secrets: frozenset[str] = field(default=frozenset(), repr=False)
    missing: tuple[str, ...] = ()
    given: bool = False  # whether `--param` set any of them

    def fill(self, project: Project, system: Mapping[str, Value] | None = None) -> Manifest:
        """The manifest as a box would deploy it. Raises UsageError if it does not parse."""
        marks = {name: _MISSING.format(index=index) for index, name in enumerate(self.missing)}
        manifest = deployed_manifest(project, self.values | marks, system)
        if manifest is None or manifest.document.root is None:
            # The parser's own message is left out, because it may quote a secret.
            message = _(
                "{path!s} is not valid YAML after the deploy parameters are filled in.",
                path=project.tree.label(project.manifest_path),
            )
            hint = _("Quote the values that use a parameter, as in `KEY: {{ .U.id | quote }}`.")
            raise UsageError(message, hint)
        return manifest

    def missing_in(self, text: str) -> list[str]:
        """The required parameters without a value that a text uses."""
        return [
            name for index, name in enumerate(self.missing) if _MISSING.format(index=index) in text.lower()
        ]

    def require(self, service: str, environment: Mapping[str, str]) -> None:
        """Raise UsageError if a service's environment uses a required parameter that has no value."""
        if used := self.missing_in("\n".join(environment.values())):
            message = _(
                "The service {service} needs a value for these deploy parameters: {ids!s}.",
                service=service,
                ids=listed(used),
            )
            hint = _("Pass {options:.400}.", options=" ".join(f"--param {name}=VALUE" for name in used))
            raise UsageError(message, hint)


def parse_params(texts: Sequence[str]) -> dict[str, str]:
    if not all(re.match(r"[\w.-]+=", text) for text in texts):
        # The text is not shown, because it may be a secret.
        raise UsageError(_("`--param` must have the form ID=VALUE."))
    return dict(text.split("=", 1) for text in texts)


def check_known(given: Mapping[str, str], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            hint = _("No project declares any in lzc-deploy-params.yml.")
            if close := nearest(name, known):
                hint = did_you_mean(close)
            elif known:
                hint = _("Use one of: {ids!s}.", ids=listed(sorted(known)))
            raise UsageError(_("Unknown deploy parameter {id}.", id=name), hint)


def read_params(declared: Mapping[str, Parameter], given: Mapping[str, str], user: str) -> Params:
    """Combine the given values with the defaults. `user` is the default for a required `lzc_uid`."""
    values = {}
    missing = []
    for name, value in parameter_values(declared, given).items():
        parameter = declared[name]
        if parameter.type == "bool" and given.get(name, "true").lower() not in ("true", "false"):
            raise UsageError(_("The deploy parameter {id} must be `true` or `false`.", id=name))
        if value is not None:
            values[name] = str(value)
        elif not parameter.optional and parameter.type == "lzc_uid":
            values[name] = user
        elif not parameter.optional:
            missing.append(name)
    secrets = frozenset(value for name, value in values.items() if value and declared[name].type == "secret")
    return Params(values, secrets, tuple(missing), not given.keys().isdisjoint(declared))
