"""Finds code fences and links in Markdown.

A fast pattern finds what looks like a link, and a CommonMark parser confirms it.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, unquote

from lzcres_cli.core.source import Edit, Source, Span

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_LINKS = 2000
_MAX_PARSED_BLOCKS = 300_000  # characters
_MAX_PARSED_LINES = 10_000
_MAX_PARSED_INLINE = 40_000
ON_DISK = r"[A-Za-z]:[\\/]|(?:file://)?/(?:Users|home)/|file:///[A-Za-z]:"  # an absolute local path
_LOCAL = rf"(?:(?={ON_DISK})|" + r"(?![A-Za-z][A-Za-z0-9+.-]{0,20}+:|[#/~<]))"
_ANGLED = "<" + _LOCAL + r"([^<>\n]{1,500})>"
_BARE = _LOCAL + r"((?:[^\s()]{1,500}+|\([^\s()]{0,100}\)){1,5}+)"
_DEFINED = r":[ \t]{1,20}+" + _LOCAL + r"(\S{1,500}+)"
_TARGET = re.compile(rf"\](?:\([ \t]{{0,20}}+(?:{_ANGLED}|{_BARE})|{_DEFINED})")
# Searching for a line break is several times faster than searching for `^`.
_FENCE = re.compile(
    r"(?m)\n[ \t>]{0,20}+(?:[-*] |\d\. )?(?P<marks>`{3,}+|~{3,}+)[ \t]*+(?P<language>[\w!]*+)[^`\n]*+$"
)


class CodeBlock(NamedTuple):
    start: int  # of the opening fence's line
    end: int  # of the closing fence's line, or of the text if there is none
    language: str  # in lower case; it may be empty


class Fences:
    """The fenced code blocks of a Markdown text, from the line that begins at `start`."""

    def __init__(self, text: str, start: int = 0) -> None:
        self._text = text
        self._start = start

    @cached_property
    def blocks(self) -> list[CodeBlock]:
        blocks = []
        # With the added line break, a match starts at its line's offset and ends one past it.
        fences = _FENCE.finditer("\n" + self._text, self._start)
        for opening in fences:
            end = len(self._text)
            for fence in fences:
                if fence["marks"].startswith(opening["marks"]) and not fence["language"]:
                    end = fence.end() - 1
                    break
            blocks.append(CodeBlock(opening.start(), end, opening["language"].lower()))
        return blocks

    def block_at(self, offset: int) -> CodeBlock | None:
        index = bisect(self.blocks, offset, key=lambda block: block.start) - 1
        if index >= 0 and offset < self.blocks[index].end:
            return self.blocks[index]
        return None

    def prose(self) -> str:
        """The text with spaces in place of the blocks, so that offsets stay the same."""
        parts = []
        end = 0
        for block in self.blocks:
            parts += [self._text[end : block.start], " " * (block.end - block.start)]
            end = block.end
        return "".join(parts) + self._text[end:]


class MarkdownLink(NamedTuple):
    span: Span
    definition: bool  # of the form `[label]: target`
    past_limit: bool = False  # so it may not be a link, and the links after it may not be found

    @property
    def path(self) -> str:
        return _path(self.span.text)

    def retarget(self, path: str) -> tuple[Edit, ...]:
        """The edits that point the link at another file. A label that repeats the path changes too."""
        span = self.span
        dot = "./" if span.text.startswith("./") else ""
        escaped = re.sub(r"[ ()<>%#?]", lambda char: quote(char[0]), path)
        anchor = re.search(r"[#?].*|:[0-9-]+$", span.text)
        edit = span.replace(dot + escaped + (anchor[0] if anchor else ""))
        pattern = re.compile(rf"\[`?({re.escape(self.path)})`?\]\($")
        label = pattern.search(span.source.text, max(0, span.start - len(self.path) - 5), span.start)
        return (span.source.span(*label.span(1)).replace(path), edit) if label else (edit,)


def _path(target: str) -> str:
    """The file path in a link target."""
    if "\\" in target:
        target = re.sub(r"\\([()_ ])", r"\1", target)
    return unquote(target.replace("&amp;", "&").partition("#")[0].partition("?")[0])


def relative_links(source: Source, start: int, suspect: Callable[[str], bool]) -> Iterator[MarkdownLink]:
    """Yield everything that looks like a relative link to a `suspect` path, even inside code."""
    verdicts: dict[str, bool] = {}
    for count, match in enumerate(_TARGET.finditer(source.text, start)):
        group = match.lastindex or 0
        link = MarkdownLink(source.span(*match.span(group)), definition=group == 3)
        if count == MAX_LINKS:
            yield link._replace(past_limit=True)
            return
        target = match[group]
        if target not in verdicts:
            verdicts[target] = suspect(link.path)
        if verdicts[target]:
            yield link


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # slow to import, and needed only for a link that looks broken

    class Verbatim(MarkdownIt):
        def normalizeLink(self, url: str) -> str:
            return url

        def validateLink(self, url: str) -> bool:
            return True  # the default drops `file:` links

    return Verbatim("commonmark").enable("table").disable("inline")


def rendered_links(source: Source, start: int, links: list[MarkdownLink]) -> Iterator[MarkdownLink]:
    """Yield the `links` that Markdown renders as links, which excludes those in code or comments.

    Links that are past a limit are yielded too, marked as such.
    """
    parser = _parser()
    first_line = source.position(start)[0]
    env: dict[str, Any] = {}
    lines = re.split(r"\r\n?|\n", source.text[start : start + _MAX_PARSED_BLOCKS])
    needed = max(link.span.line for link in links) - first_line + 50  # later text cannot affect them
    blocks = parser.parse("\n".join(lines[: min(needed, _MAX_PARSED_LINES)]), env)
    by_line: dict[int, list[MarkdownLink]] = {}
    for link in links:
        line = link.span.line - first_line
        if link.past_limit or line >= _MAX_PARSED_LINES or link.span.end > start + _MAX_PARSED_BLOCKS:
            yield link._replace(past_limit=True)
        else:
            by_line.setdefault(line, []).append(link)
    for reference in env.get("references", {}).values():
        yield from (link for link in by_line.get(reference["map"][0], ()) if link.definition)
    budget = _MAX_PARSED_INLINE
    for block in blocks:
        if block.type != "inline" or not block.map:
            continue
        here = [link for line in range(*block.map) for link in by_line.get(line, ()) if not link.definition]
        if here and len(block.content) > budget:
            yield here[0]._replace(past_limit=True)
        elif here:
            budget -= len(block.content)
            yield from _rendered_inline(block.content, here, env)


def _rendered_inline(text: str, links: list[MarkdownLink], env: dict[str, Any]) -> Iterator[MarkdownLink]:
    """Yield those of the `links` in one paragraph, heading or cell that are outside its code spans."""
    from markdown_it.common.utils import unescapeAll  # see `_parser`

    parser = _parser()
    tokens = parser.inline.parse(text, parser, env, [])
    targets = {token.attrs.get("href") or token.attrs.get("src") for token in tokens}
    code = " ".join(token.content for token in tokens if token.type == "code_inline")
    for link in links:
        is_code = link.span.text in code and _in_code_span(link.span)
        if unescapeAll(link.span.text) in targets and not is_code:
            yield link


def _in_code_span(span: Span) -> bool:
    before = span.source.text[max(0, span.start - 1000) : span.start].rpartition("\n")[2]
    return len(re.findall("`+", before)) % 2 == 1
