"""Messages in the user's language, through gettext."""

import gettext
import locale
import os
import re
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from lzcres_cli.core.safe import quoted

if sys.platform == "win32":
    import ctypes

LANGUAGES = ("en", "zh")
_CATALOG = Path(__file__).parent.parent / "locale/zh_CN/LC_MESSAGES/lzcres.mo"
_chosen: str | None = None


def normalise(tag: str) -> str | None:
    """Return the supported language for a tag such as `zh_CN.UTF-8`, or None."""
    return next((name for name in LANGUAGES if tag.lower().startswith(name)), None)


def set_language(name: str | None) -> None:
    """Set the language. None means that it is taken from the environment."""
    global _chosen
    _chosen = name


def language() -> str:
    global _chosen
    if _chosen is None:
        _chosen = normalise(_environment_tag()) or "en"
    return _chosen


def _environment_tag() -> str:
    for variable in ("LZCRES_LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        if tag := os.environ.get(variable):
            return tag
    if sys.platform == "win32":
        return locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    return ""


@cache
def _translations(name: str) -> gettext.NullTranslations:
    if name == "en":
        return gettext.NullTranslations()
    with _CATALOG.open("rb") as file:
        return gettext.GNUTranslations(file)


def _(message: str, /, **values: object) -> str:
    """Translate a message, and fill in its fields.

    `{name}` is quoted, since a value may come from anywhere, and `{path:.200}` is quoted with a longer
    limit. `{count:d}` is a number. `{text!s}` is inserted as it is, so it must be safe already.
    """
    template = _translations(language()).gettext(message)
    return _fill(template, values) if values else template


def ngettext(singular: str, plural: str, count: int, /, **values: object) -> str:
    """Like `_`, for a message whose wording depends on `{count:d}`."""
    template = _translations(language()).ngettext(singular, plural, count)
    return _fill(template, {"count": count, **values})


def N_(message: str) -> str:
    """Mark a constant for translation. Call `_` on it when it is displayed."""
    return message


def listed(values: Iterable[object]) -> str:
    return _(", ").join(quoted(value) for value in values)


def sentences(*parts: str) -> str:
    """Join sentences with spaces, except after Chinese punctuation."""
    return re.sub(r"(?<=[。？]) ", "", " ".join(filter(None, parts)))


def did_you_mean(name: str) -> str:
    return _("Did you mean {name}?", name=name)


class _Field:
    """A value in a message, which is quoted unless the field says otherwise."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __str__(self) -> str:
        return str(self.value)

    def __format__(self, spec: str) -> str:
        if not spec:
            return quoted(self.value)
        if limit := re.fullmatch(r"\.(\d+)", spec):
            return quoted(self.value, int(limit[1]))
        return format(self.value, spec)


def _fill(template: str, values: Mapping[str, object]) -> str:
    return template.format_map({name: _Field(value) for name, value in values.items()})
