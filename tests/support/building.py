"""`lzcres build`, in process."""

from contextlib import nullcontext

from lzcres_cli.author.package.pipeline import build_package
from lzcres_cli.core.progress import no_progress


def build(folder, force=False):
    """Build a project, and return the path of its package."""
    return build_package(
        folder,
        None,
        None,
        force=force,
        on_script=lambda: None,
        on_findings=lambda _findings: None,
        packing=lambda: nullcontext(no_progress),
    ).path
