"""Which operations become tools: `--include`, `--exclude` and `--read-only`."""

import fnmatch
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from lzcres_cli.author.openapi.document import mapping, sequence
from lzcres_cli.core.jsontext import JsonObject


@dataclass(frozen=True, slots=True)
class Selection:
    """A pattern matches a tool name, a tag, a path or `METHOD /path`."""

    include: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    read_only: bool = False
    # For each pattern of `exclude`, the marks of what it has matched, which stays out if it is renamed.
    matched: dict[str, set[str]] = field(default_factory=dict)

    @classmethod
    def recorded(cls, record: JsonObject) -> "Selection":
        """The filters of earlier runs, from `x-generated`."""
        include = [str(each) for each in sequence(record.get("include"))]
        exclude = [str(each) for each in sequence(record.get("exclude"))]
        marks = mapping(record.get("matched"))
        matched = {pattern: set(str(marks[pattern]).split()) for pattern in exclude if pattern in marks}
        return cls(include, exclude, record.get("read_only") is True, matched)

    def record(self) -> JsonObject:
        matched = {pattern: " ".join(sorted(marks)) for pattern, marks in self.matched.items()}
        return {
            "include": self.include,
            "exclude": self.exclude,
            "read_only": self.read_only,
            "matched": matched,
        }

    def followed_by(self, later: "Selection") -> "Selection":
        """The filters after another run. It lets in only what its own `--include` names."""
        return Selection(
            later.include or self.include,
            list(dict.fromkeys(self.exclude + later.exclude)),
            self.read_only or later.read_only,
            self.matched,
        )

    def remembering(self, matched: Mapping[str, set[str]]) -> "Selection":
        """The same filters, with the marks of what `exclude` has just matched."""
        marks = dict(self.matched)
        for pattern in self.exclude:
            if pattern in matched:
                marks[pattern] = marks.get(pattern, set()) | matched[pattern]
        return replace(self, matched=marks)

    def matching(self, labels: Iterable[str], marks: Collection[str] = ()) -> set[str]:
        """The patterns that match an operation now, or did before it was renamed."""
        names = [label.lower() for label in labels if label]
        return {
            pattern
            for pattern in self.include + self.exclude
            if any(fnmatch.fnmatchcase(name, pattern.lower()) for name in names)
            or not self.matched.get(pattern, set()).isdisjoint(marks)
        }

    def keeps(self, matching: set[str], only_reads: bool) -> bool:
        if self.read_only and not only_reads:
            return False
        included = not self.include or not matching.isdisjoint(self.include)
        return included and matching.isdisjoint(self.exclude)
