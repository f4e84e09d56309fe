"""Rules for files that cannot be read, decoded or parsed."""

from collections.abc import Iterable, Iterator

from lzcres_cli.core.findings import Finding, ReadProblem
from lzcres_cli.core.i18n import N_, _
from lzcres_cli.project.rules import examples as ex
from lzcres_cli.project.rules.rule import Padded, Rule, Saved, Symlink

_IF_SHARED = "  {{ if .S.IsMultiInstance }}\n  workdir: /tmp\n"

UNREADABLE = Rule(
    "file-unreadable",
    "error",
    N_("A file cannot be read: it is a folder, a pipe or a broken symlink, or permission is denied."),
    N_("The builder and agents cannot load the file, and reading a pipe would block forever."),
    N_("The error reported by the operating system."),
    bad={"package.yml": Symlink("package.yml")},
    good=ex.package(),
)
TOO_LARGE = Rule(
    "file-too-large",
    "error",
    N_("A YAML file or SKILL.md is larger than 1 MiB."),
    N_("A file this large is almost certainly a mistake, so lzcres does not read it."),
    N_("This limit is set by lzcres. OpenClaw already ignores a skill at a quarter of this size."),
    bad={"package.yml": Padded(ex.IDENTITY, 1_100_000)},
    good=ex.package(),
)
ENCODING = Rule(
    "file-encoding",
    "error",
    N_("A file is not encoded as UTF-8."),
    N_(
        "The builder silently garbles GBK text and rejects UTF-16. "
        "Agents ignore such a skill or garble its text."
    ),
    N_("Observed with js-yaml 4, which the builder uses, and with four agents."),
    bad={"package.yml": Saved(ex.IDENTITY + "name: 待办清单\n", "GBK")},
    good=ex.package("name: 待办清单\n"),
)
SYNTAX = Rule(
    "yaml-syntax",
    "error",
    N_("A file has a YAML syntax error."),
    N_("The build fails, the box rejects the manifest, or agents cannot load the resource."),
    N_("The YAML specification."),
    bad=ex.package('name: "Todo\n'),
    good=ex.package('name: "Todo"\n'),
)
TAB = Rule(
    "yaml-tab",
    "error",
    N_("A line is indented with a tab."),
    N_("YAML allows only spaces for indentation."),
    N_("Observed with js-yaml 4, Codex and OpenClaw."),
    bad=ex.package("locales:\n\tzh: {}\n"),
    good=ex.package("locales:\n  zh: {}\n"),
)
PUNCTUATION = Rule(
    "yaml-punctuation",
    "error",
    N_("A line has a full-width colon or space, or a colon with no space after it."),
    N_(
        "YAML reads the line as plain text, so the key is lost. "
        "Parsers often report no error, or report one on the next line."
    ),
    N_("Observed with js-yaml 4 and with four agents."),
    bad={ex.MCP: "endpoint：/mcp\n"},
    good={ex.MCP: "endpoint: /mcp\n"},
)
UNQUOTED = Rule(
    "yaml-unquoted",
    "error",
    N_("A value needs quotes."),
    N_(
        "YAML gives special meaning to a colon followed by a space, and to characters such as `!`, "
        "`*` or `@` at the start of a value."
    ),
    N_("js-yaml 4 rejects it. Current agents repair some cases, but earlier versions ignore the skill."),
    bad=ex.skill(ex.NAME + "description: Use when: tasks need sorting.\n"),
    good=ex.skill(ex.NAME + 'description: "Use when: tasks need sorting."\n'),
)
DUPLICATE_KEY = Rule(
    "yaml-duplicate-key",
    "error",
    N_("A mapping has a duplicate key."),
    N_("Some parsers reject the file. Others silently keep the last value."),
    N_("Observed with js-yaml 4, Codex and OpenClaw."),
    bad=ex.package("version: 1.0.1\n"),
    good=ex.package(),
)
LIMIT = Rule(
    "yaml-limit",
    "error",
    N_(
        "A YAML file is nested more than 100 levels deep, expands to more than 100,000 values, or has"
        " a circular alias."
    ),
    N_("Such a file can make a parser run out of memory or overflow its stack."),
    N_(
        "js-yaml 4 has the same depth limit. "
        "The limit on values is set by lzcres, which also stops after 300 errors in one file."
    ),
    bad=ex.package("locales: &all\n  zh: *all\n"),
    good=ex.package("locales:\n  zh: {}\n"),
)
PORTABILITY = Rule(
    "yaml-portability",
    "warning",
    N_("A file that is packed unchanged uses YAML syntax that only some parsers accept."),
    N_("Each importing app reads the file with its own parser, and parsers based on libyaml reject it."),
    N_("Observed with js-yaml 4 and libyaml."),
    bad={ex.MCP: "\t\nendpoint: /mcp\n"},
    good={ex.MCP: "endpoint: /mcp\n"},
)
DIRECTIVE = Rule(
    "manifest-directive",
    "error",
    N_("A `#@build` directive in the manifest is invalid."),
    N_("The builder processes these directives before it parses the manifest, and fails on an invalid one."),
    N_("Lazycat's documentation, and the source code of a port of the builder."),
    bad=ex.manifest(ex.ROUTES + "#@build if profile=dev\n  workdir: /tmp\n"),
    good=ex.manifest(ex.ROUTES + "#@build if profile=dev\n  workdir: /tmp\n#@build end\n"),
)
TEMPLATE = Rule(
    "manifest-template",
    "warning",
    N_("A Go template in the manifest is unbalanced or does not produce valid YAML."),
    N_(
        "The builder packs the template without checking it, and installation then fails. "
        "lzcres cannot run its other manifest checks."
    ),
    N_("Inferred. lzcres masks template actions instead of running them."),
    bad=ex.manifest(ex.ROUTES + "  {{ if .S.IsMultiInstance }}\n  workdir: /tmp\n"),
    good=ex.manifest(ex.ROUTES + "  {{ if .S.IsMultiInstance }}\n  workdir: /tmp\n  {{ end }}\n"),
)
NOT_CHECKED = Rule(
    "not-checked",
    "note",
    N_("lzcres could not check a part of the input."),
    N_("The part is past a limit, cannot be read, or exists only after the build or on the box."),
    N_("The limits of lzcres."),
    bad=ex.manifest(ex.ROUTES + _IF_SHARED + "  {{ else }}\n  workdir: /srv\n  {{ end }}\n"),
    good=ex.manifest(ex.ROUTES + _IF_SHARED + "  {{ end }}\n"),
)
UNKNOWN_RULE = Rule(
    "ignore-unknown-rule",
    "warning",
    N_("A suppression comment names a rule that does not exist."),
    N_("The comment has no effect. The name may be misspelled, or belong to a newer version of lzcres."),
    N_("The list that `lzcres explain` shows."),
    bad={ex.MCP: "endpoint: /mcp # lzcres: ignore[endpoint-publik]\n"},
    good={ex.MCP: "endpoint: /mcp # lzcres: ignore[endpoint-public]\n"},
)

BY_KIND = {
    "unreadable": UNREADABLE,
    "too-large": TOO_LARGE,
    "encoding": ENCODING,
    "syntax": SYNTAX,
    "tab": TAB,
    "punctuation": PUNCTUATION,
    "unquoted": UNQUOTED,
    "duplicate-key": DUPLICATE_KEY,
    "limit": LIMIT,
    "portability": PORTABILITY,
    "directive": DIRECTIVE,
    "template": TEMPLATE,
}


def after_build() -> str:
    """The hint for something that the buildscript may create."""
    return _("`lzcres build` checks it after the buildscript has run.")


def report(problems: Iterable[ReadProblem]) -> Iterator[Finding]:
    for problem in problems:
        yield BY_KIND[problem.kind].at(problem.where, problem.message, problem.hint, edits=problem.edits)
