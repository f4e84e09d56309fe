"""In-process validation, for tests that inspect findings instead of command output."""

from lzcres_cli.lint.fixes import plan_fixes
from lzcres_cli.lint.locate import locate
from lzcres_cli.lint.project import LintOptions
from lzcres_cli.lint.validate import validate
from lzcres_cli.project.rules.rule import Executable, Padded, Saved, Symlink


def check(path, build_file=None, notes=False, **options):
    findings = validate(locate(path, build_file), LintOptions(**options))
    return [finding for finding in findings if notes or finding.severity != "note"]


def rules(path, **options):
    return [finding.rule for finding in check(path, **options)]


def fixed(path, unsafe=False):
    """The bytes that --fix would write, by file name, and the rules that would still be reported."""
    result = plan_fixes(lambda drafts: validate(locate(path), LintOptions(), drafts), unsafe)
    after = {name.rpartition("/")[2]: data for name, data in result.after.items()}
    return after, [finding.rule for finding in result.findings if finding.severity != "note"]


def lay(folder, example):
    """Write the files of a rule example into a folder."""
    for name, content in example.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if isinstance(content, Symlink):
            path.symlink_to(content.target)
        elif isinstance(content, Saved):
            path.write_bytes(content.text.encode(content.encoding))
        elif isinstance(content, Padded):
            path.write_bytes(content.text.encode("latin-1").ljust(content.size, b"\n"))
        elif content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if isinstance(content, Executable):
            path.chmod(0o755)
    return folder
