"""Skill uploads to claude.ai. Based on the upload errors that users have reported."""

from lzcres_cli.project.hosts.base import Host
from lzcres_cli.project.hosts.defects import effects

HOST = Host(
    name="claude-ai",
    title="claude.ai",
    effects=effects(
        rejects="description-long description-very-long reserved-word xml-tag extra-key",
        loads="name-mismatch name-repeated nested",
    ),
    complete=False,
)
