"""How to reach providers: the route, the ticket and the time allowed. Nothing here connects."""

import ipaddress
import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, TypeVar
from urllib.parse import unquote, urlsplit

from lzcres_cli.core.decode import decode_document
from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _, listed
from lzcres_cli.core.masking import conceal
from lzcres_cli.core.net import HEADER_NAME
from lzcres_cli.core.oserrors import os_reason
from lzcres_cli.core.secrets import HIDDEN, mask
from lzcres_cli.project.address import TICKET_HEADER

DEFAULT_TIMEOUT = 10.0
MAX_TICKET = 16 * 1024
_KEPT_TICKETS = 64  # for masking; a relay may get a new one with each request
_SHORTEST_SECRET = 3  # masking a placeholder such as `x` would only garble the output
_HOST = r"(?:[A-Za-z0-9_](?:[A-Za-z0-9_-]{0,62})(?:\.[A-Za-z0-9_-]{1,63})*\.?|\[[0-9A-Fa-f:.]+\])"
_SECRET_HEADER = re.compile(r"auth|cookie|token|key|secret|ticket|password", re.IGNORECASE)
_FRAMING_HEADERS = ("content-length", "transfer-encoding")
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Connection:
    """The connection flags. Making one checks them, and raises UsageError.

    `ticket` may be a function. That, or `ticket_file`, is read again for each request.
    """

    via: Literal["auto", "lzcx", "gateway", "external"] = "auto"
    gateway: str | None = None
    domain: str | None = None
    url: str | None = field(default=None, repr=False)
    proxy: str | None = field(default=None, repr=False)
    ticket: str | Callable[[], str | None] | None = field(default=None, repr=False)
    ticket_file: Path | None = None
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    timeout: float = DEFAULT_TIMEOUT
    _tickets_seen: dict[str, None] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not (math.isfinite(self.timeout) and self.timeout > 0):
            raise UsageError(_("The timeout must be a positive number of seconds."))
        if self.ticket is not None and self.ticket_file:
            raise option_clash("--ticket", "--ticket-file")
        if isinstance(self.ticket, str):
            self.current_ticket()
        for name, value in self.headers:
            _check_header(name, value)
        for flag, address in (("--gateway", self.gateway), ("--domain", self.domain)):
            if address is not None:
                split_address(address, flag)
        for flag, url in (("--url", self.url), ("--proxy", self.proxy)):
            if url is not None:
                _check_url(url, flag)
        self._check_route()
        for secret in self._credentials():
            conceal(secret)

    def _check_route(self) -> None:
        if self.url and self.domain:
            raise option_clash("--url", "--domain")
        outside = None
        if self.url:
            outside = "--url"
        elif self.domain:
            outside = "--domain"
        if self.via == "auto" and self.gateway and (outside or self.proxy):
            raise option_clash("--gateway", outside or "--proxy")
        if self.via == "gateway" and self.proxy:
            raise option_clash("--via gateway", "--proxy")
        if self.via == "external" and not outside:
            hint = _("Pass the app's domain, such as `--domain todo.mybox.heiyu.space`.")
            raise UsageError(_("`--via external` needs a domain."), hint)

    def with_environment(self, environ: Mapping[str, str] = os.environ) -> "Connection":
        """With LZCRES_GATEWAY and LZCRES_TICKET, where nothing that was given says otherwise."""
        gateway = self.gateway
        ticket = self.ticket
        routed = self.url or self.domain or self.proxy
        if gateway is None and (self.via == "gateway" or (self.via == "auto" and not routed)):
            gateway = environ.get("LZCRES_GATEWAY", "").strip() or None
        if ticket is None and not self.ticket_file and not self.header(TICKET_HEADER):
            ticket = environ.get("LZCRES_TICKET") or None
        return replace(self, gateway=gateway, ticket=ticket)

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name.lower()), None)

    def has_ticket(self) -> bool:
        return bool(self.current_ticket() or self.header(TICKET_HEADER))

    def current_ticket(self) -> str | None:
        """The ticket as it is now, stripped and checked; None if there is none."""
        given = self.ticket() if callable(self.ticket) else self.ticket
        if path := self.ticket_file:
            drained = self._tickets_seen and path.exists() and not path.is_file()  # a pipe gives it only once
            given = next(reversed(self._tickets_seen)) if drained else _read_ticket(path)
        ticket = (given or "").strip()
        if len(ticket) > MAX_TICKET or not re.fullmatch(r"[ -~]*", ticket):
            raise UsageError(
                _(
                    "The ticket must be one line of ASCII text, at most {limit:d} characters long.",
                    limit=MAX_TICKET,
                ),
                _("Pass only the value of the X-HC-USER-TICKET header."),
            )
        if ticket:
            self._remember(ticket)
        return ticket or None

    def _remember(self, ticket: str) -> None:
        if len(ticket) >= _SHORTEST_SECRET:
            conceal(ticket, renewed=True)
        self._tickets_seen.pop(ticket, None)
        self._tickets_seen[ticket] = None
        for old in list(self._tickets_seen)[:-_KEPT_TICKETS]:
            self._tickets_seen.pop(old, None)

    def secrets(self) -> list[str]:
        """What must never be shown: the latest tickets, and other credentials."""
        tickets = [ticket for ticket in list(self._tickets_seen) if len(ticket) >= _SHORTEST_SECRET]
        return tickets + self._credentials()

    def _credentials(self) -> list[str]:
        found = []
        for name, value in self.headers:
            if is_secret_header(name):
                found += [value, value.rpartition(" ")[2]]
        if self.proxy and (password := urlsplit(self.proxy).password):
            found += [password, unquote(password)]
        return [text for text in dict.fromkeys(found) if len(text) >= _SHORTEST_SECRET]

    def mask(self, value: T) -> T:
        """A text or a JSON value with `***` for each secret. Mask before serialising or truncating."""
        return mask(value, self.secrets())

    def mask_for_model(self, value: T) -> T:
        """Like `mask`, with a mark that `reject_mask` recognizes if the model writes it back."""
        return mask(value, self.secrets(), replacement=HIDDEN)


def is_secret_header(name: str) -> bool:
    return bool(_SECRET_HEADER.search(name)) and name.lower() != "www-authenticate"


def parse_header(line: str) -> tuple[str, str]:
    """`Name: value`, as `-H` takes it."""
    name, colon, value = line.partition(":")
    if not colon:  # not shown: it may be a bare token
        raise UsageError(_("A header is missing its colon."), _("Write it as `-H 'Name: value'`."))
    return name.strip(), value.strip()


def split_address(text: str, flag: str = "--gateway") -> tuple[str, int | None]:
    """The host and the port of `HOST[:PORT]`. A pasted scheme and a last slash do no harm."""
    scheme = "https" if flag == "--domain" else "http"
    match = re.fullmatch(rf"(?:{scheme}://)?({_HOST})(?::([0-9]{{1,5}}))?/?", text.strip())
    if not match or not 0 < int(match[2] or 1) < 65536 or not _valid_host(match[1]):
        example = "todo.mybox.heiyu.space" if flag == "--domain" else "127.0.0.1:8080"
        raise UsageError(
            _(
                "{flag} takes a host and an optional port, not {value}.",
                flag=flag,
                value=text.rpartition("@")[2],
            ),
            _("For example: {example}", example=f"{flag} {example}"),
        )
    return match[1].lower(), int(match[2]) if match[2] else None


def _valid_host(host: str) -> bool:
    """Something that looks like an IP address must be one."""
    if not re.fullmatch(r"[0-9.]+|\[.*", host):
        return True

    try:
        return ipaddress.ip_address(host.strip("[]")).version == (6 if "[" in host else 4)
    except ValueError:
        return False


def _check_url(url: str, flag: str) -> None:
    match = re.fullmatch(rf"(?i:https?)://([^/?#@\s\[\]]*@)?({_HOST})(?::([0-9]{{1,5}}))?([/?#]\S*)?", url)
    valid = match and 0 < int(match[3] or 1) < 65536 and _valid_host(match[2])
    if not match or not valid or not url.isprintable() or len(url) > 8000:
        example = "http://127.0.0.1:8000/mcp" if flag == "--url" else "http://127.0.0.1:3128"
        raise UsageError(
            _(
                "{flag} takes an http or https address, not {value}.",
                flag=flag,
                value=re.sub(r"[^/]*@", "", url),
            ),
            _("For example: {example}", example=f"{flag} {example}"),
        )
    if match[1] and flag == "--url":
        hint = _("Send them in a header: `-H 'Authorization: Basic ...'`.")
        raise UsageError(_("`--url` must not contain a user name or password."), hint)


def _check_header(name: str, value: str) -> None:
    if not HEADER_NAME.fullmatch(name) or name.lower() in _FRAMING_HEADERS:
        message = _("{name:.30} is not a header that can be sent.", name=name)
        raise UsageError(message, _("Write it as `-H 'Name: value'`."))
    if not re.fullmatch(r"[ -~]*", value) or value != value.strip():
        message = _("The value of the header {name} must be one line of ASCII text.", name=name)
        raise UsageError(message)


def _read_ticket(path: Path) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(4 * MAX_TICKET)
    except OSError as error:
        if os.path.lexists(path):
            message = _(
                "Cannot read the ticket file {path:.200}: {reason!s}.", path=path, reason=os_reason(error)
            )
            raise UsageError(message) from None
        # The path is not shown, because it may be the ticket itself.
        hint = _("`--ticket-file` takes a path. To pass the ticket itself, use LZCRES_TICKET or `--ticket`.")
        raise UsageError(_("The ticket file does not exist."), hint) from None
    return decode_document(str(path), data)  # PowerShell's `>` writes UTF-16


def option_clash(*flags: str) -> UsageError:
    return UsageError(_("These options cannot be used together: {flags!s}.", flags=listed(flags)))
