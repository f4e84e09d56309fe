"""The defects that a skill can have, and what a host can do about one."""

DEFECTS = {
    "file-name",  # skill.md instead of SKILL.md
    "symlink",  # SKILL.md is a symlink
    "bom",
    "encoding",  # not UTF-8
    "no-frontmatter",
    "fence",  # the frontmatter does not open on line 1, or is not closed
    "not-mapping",
    "syntax",  # invalid YAML that no host repairs
    "punctuation",  # a full-width colon after a key
    "unquoted",  # `: ` in an unquoted value
    "unquoted-bracket",  # `key: [a] [b]`
    "after-quote",  # `key: "a" b`
    "tab",
    "duplicate-key",
    "metadata-type",
    "no-description",
    "description-type",
    "description-long",  # over the specification's limit
    "description-very-long",  # over Claude Code's limit too
    "hash",  # ` #` in an unquoted description
    "dashes",  # `---` inside a line of the frontmatter
    "dashes-line",  # an indented `---` on its own line
    "no-name",
    "name-long",
    "name-form",
    "name-type",  # a number or a boolean
    "name-mismatch",  # the name differs from the folder name
    "name-repeated",
    "nested",  # a second SKILL.md inside the skill
    "size",  # over `SkillLimits.entry_bytes`
    "file-limits",  # over the other `SkillLimits`
    "lines",
    "reserved-word",
    "xml-tag",
    "extra-key",
    "field-shape",  # an optional key has the wrong type or length
    "description-over-60",
    "when-to-use-long",  # `description` and `when_to_use` together are over Claude Code's limit
    "platforms",  # `platforms` does not include Linux
    "environments",
    "toolsets-text",  # `metadata.hermes.requires_toolsets` is text, not a list
    "os",  # `metadata.openclaw.os` does not include Linux
    "requires",  # `metadata.openclaw.requires` names something that is absent
    "no-model-invocation",  # `disable-model-invocation: true`
    "paths",
    "no-implicit-invocation",  # in agents/openai.yaml
    "products",  # in agents/openai.yaml
    "bang",  # !`command` in the body
}
# The defects that leave a host without a description.
NO_METADATA = "no-frontmatter fence not-mapping syntax punctuation no-description"


def effects(**defects: str) -> dict[str, str]:
    """Turn `drops="bom tab"` into `{"bom": "drops", "tab": "drops"}`.

    An effect is `loads`, or one of those that rules/policy.py has a sentence for.
    """
    return {defect: effect for effect, names in defects.items() for defect in names.split()}
