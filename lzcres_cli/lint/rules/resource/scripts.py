"""Rules for whether a packed script can start: its line endings, its `#!` line and its mode."""

import re
import sys
from collections.abc import Iterator

from lzcres_cli.core.findings import Finding, MakeExecutable, Severity
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.core.safe import shell_path
from lzcres_cli.core.source import Edit, Source, Span, line_bounds
from lzcres_cli.lint.rules.rule import Rule
from lzcres_cli.project.reading import read_source
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.rule import Executable
from lzcres_cli.project.tree import FolderTree, Tree

_SCRIPT = f"{ex.SKILL_FOLDER}/scripts/list.sh"
_RUN_SHELL = ex.skill(body="```sh\nscripts/list.sh\n```\n")
_RUN_PYTHON = ex.skill(body="```sh\nscripts/list.py\n```\n")

CRLF = Rule(
    "script-crlf",
    "error",
    N_("A script has Windows line endings (CRLF)."),
    N_(
        "On Linux, the carriage return becomes part of the interpreter's name and of each shell command. "
        "Other scripts, such as Python files, are affected only if they are run directly."
    ),
    N_("Observed with sh and bash on Linux."),
    bad={_SCRIPT: "#!/bin/sh\r\nls\r\n"},
    good={_SCRIPT: "#!/bin/sh\nls\n"},
)
NOT_EXECUTABLE = Rule(
    "script-not-executable",
    "warning",
    N_("A script is run directly, but is not executable."),
    N_("The command fails with `Permission denied`. On Windows, a `#!` line makes a script executable."),
    N_("Observed on Linux, and reported by users of Codex."),
    bad={**_RUN_SHELL, _SCRIPT: "#!/bin/sh\nls\n"},
    good={**_RUN_SHELL, _SCRIPT: Executable("#!/bin/sh\nls\n")},
)
SHEBANG = Rule(
    "script-shebang",
    "warning",
    N_("A script is run directly, but has no `#!` line that works on the box."),
    N_(
        "Without `#!` at the very start of the file, the shell reads the script as shell commands. "
        "An interpreter in your home folder or in Homebrew does not exist on the box."
    ),
    N_("Observed on Linux."),
    bad={**_RUN_PYTHON, f"{ex.SKILL_FOLDER}/scripts/list.py": Executable("print('a')\n")},
    good={**_RUN_PYTHON, f"{ex.SKILL_FOLDER}/scripts/list.py": Executable("#!/usr/bin/env python3\n")},
)

_INTERPRETERS = {
    "sh": "sh", "bash": "bash", "zsh": "zsh", "py": "python3", "js": "node", "mjs": "node", "cjs": "node",
    "rb": "ruby", "pl": "perl", "php": "php",
}  # fmt: skip
_SHELLS = ("sh", "bash", "zsh")
_SHELL_SHEBANG = r"#![^\r\n]{0,100}[/ ](?:a|ba|da|k|z)?sh\b"
_LOCAL_INTERPRETER = r'#! ?"?((?:/Users/|/home/|/opt/homebrew/|[A-Za-z]:[\\/])[^\r\n"]{0,200})'


def _suffix(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[2].rpartition(".")[2]


def check_line_endings(
    tree: Tree, path: str, severity: Severity = "error", direct: bool = True
) -> Iterator[Finding]:
    """Report CRLF in a shell script, or in any script with `#!` that is run directly."""
    source, problems = read_source(tree, path)
    if source is None or "\r\n" not in source.text or "\0" in source.text:
        return
    text = source.text
    suffix = _suffix(path)
    has_shebang = text.startswith("#!")
    is_shell = bool(re.match(_SHELL_SHEBANG, text)) if has_shebang else suffix in _SHELLS
    in_shebang = has_shebang and source.newline == "\r\n"
    if not (is_shell or (direct and in_shebang)):
        return
    with_lf = re.sub(r"(?<!\r)\r++\n", "\n", text)
    edits = () if problems else (source.span(0, len(text)).replace(with_lf),)
    where = source.span(*line_bounds(text, text.index("\r\n")))
    pattern = f"*.{suffix}" if suffix else path
    hint = _(
        "Save it with LF line endings. To keep them in git, add {line} to .gitattributes.",
        line=f"{pattern} text eol=lf",
    )
    if in_shebang or 2 * text.count("\r\n") >= text.count("\n"):
        message = _("The script has Windows line endings (CRLF), so it fails on Linux.")
        yield CRLF.at(where, message, hint, severity=severity, edits=edits)
    else:  # a few such lines can be intended, as in a here-document
        message = _("This line ends with CRLF, and the shell treats the carriage return as text.")
        yield CRLF.at(where, message, hint, severity="warning", unsafe_edits=edits)


def check_direct_run(tree: Tree, path: str, where: Span, check_mode: bool = True) -> Iterator[Finding]:
    """Check a file that the command at `where` runs without naming an interpreter."""
    entry = tree.entry(path)
    label = tree.label(path)
    if entry is None or entry.size == 0:
        return  # an empty file is a placeholder for one that is generated
    on_windows = sys.platform == "win32" and isinstance(tree, FolderTree)  # where `#!` decides the mode
    if check_mode and not on_windows and not entry.mode & 0o111:
        message = _("{path} is run directly, but is not executable.", path=where.text)
        hint = _(
            "Run `chmod +x {path!s}`, or put the interpreter's name before the script.",
            path=shell_path(label),
        )
        yield NOT_EXECUTABLE.at(where, message, hint, unsafe_edits=(MakeExecutable(label),))
    source, problems = read_source(tree, path)
    if source and not problems:
        yield from _shebang(source, _INTERPRETERS.get(_suffix(path)), on_windows)


def _shebang(source: Source, interpreter: str | None, on_windows: bool) -> Iterator[Finding]:
    text = source.text
    first_line = source.span(*line_bounds(text, 0))
    start = re.match(r"\s*+(?=#!)", text)
    if start and (source.bom or start.end()):
        message = _("A byte order mark or whitespace comes before `#!`, so Linux ignores the `#!` line.")
        edit = Edit(source.path, 0, start.end(), "", drop_bom=True)
        yield SHEBANG.at(first_line, message, _("Make `#!` the first two bytes of the file."), edits=(edit,))
    elif local := re.match(_LOCAL_INTERPRETER, text):
        message = _("The interpreter {path} exists only on your computer.", path=local[1])
        line = "#!/usr/bin/env " + re.split(r"[\\/]", local[1])[-1].removesuffix(".exe")
        hint = _("Change it to {fix}.", fix=line)
        yield SHEBANG.at(first_line, message, hint, unsafe_edits=(first_line.replace(line),))
    elif not start and interpreter and (on_windows or interpreter not in _SHELLS):  # sh needs no `#!`
        line = f"#!/usr/bin/env {interpreter}"
        message = _("The script is run directly, but has no `#!` line that names its interpreter.")
        hint = _("Add {line} as the first line.", line=line)
        edit = Edit(source.path, 0, 0, line + source.newline, drop_bom=True)
        yield SHEBANG.at(first_line, message, hint, unsafe_edits=(edit,))
