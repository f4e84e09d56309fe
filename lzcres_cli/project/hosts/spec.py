"""The Agent Skills specification."""

from lzcres_cli.project.hosts.base import Host
from lzcres_cli.project.hosts.defects import NO_METADATA, effects

MAX_NAME = 64
MAX_DESCRIPTION = 1024
ADVISED_LINES = 500

HOST = Host(
    name="spec",
    title="Agent Skills",
    effects=effects(
        forbids=f"{NO_METADATA} file-name unquoted unquoted-bracket after-quote tab duplicate-key hash "
        "metadata-type description-type description-long description-very-long extra-key field-shape "
        "no-name name-long name-form name-type name-mismatch",
        advises="lines",
    ),
)
