"""Finds a socket through which the agent can be reached without the relay. Only Linux shows them."""

import os
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import NamedTuple

_LISTEN = "0A"


class Listener(NamedTuple):
    address: IPv4Address | IPv6Address
    port: int
    link: str  # what its file descriptors in /proc point to

    def __str__(self) -> str:
        host = f"[{self.address}]" if self.address.version == 6 else self.address
        return f"{host}:{self.port}"


def exposed(session: int, port: int) -> Listener | None:
    """A listener of the agent that is not on loopback. `port` is the one that the agent was given.

    Once a process listens there, only its sockets count: others are programs that the user has had it run.
    """
    listeners = list(_listeners())
    public = [listener for listener in listeners if not listener.address.is_loopback]
    if not public:
        return None
    for listener in public:
        if listener.port == port:
            return listener
    given = {listener.link for listener in listeners if listener.port == port}
    for links in _open_files(session):
        for listener in public:
            if listener.link in links and (not given or given & links):
                return listener
    return None


def _listeners() -> Iterator[Listener]:
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(OSError):
            for row in map(str.split, Path(table).read_text("ascii").splitlines()):
                if row[3] == _LISTEN:
                    address, port = row[1].split(":")
                    yield Listener(_address(address), int(port, 16), f"socket:[{row[9]}]")


def _address(digits: str) -> IPv4Address | IPv6Address:
    """The kernel prints an address as 32-bit words in the machine's byte order."""
    words = struct.iter_unpack(">I", bytes.fromhex(digits))
    address = ip_address(b"".join(struct.pack("=I", word) for (word,) in words))
    if isinstance(address, IPv6Address):
        return address.ipv4_mapped or address
    return address


def _open_files(session: int) -> Iterator[set[str]]:
    """What each process of the session has open."""
    if sys.platform == "linux":
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):  # it has exited
                if os.getsid(int(pid)) == session:
                    yield set(_links(Path("/proc", pid, "fd")))


def _links(folder: Path) -> Iterator[str]:
    for path in folder.iterdir():
        with suppress(OSError):  # it has been closed
            yield os.readlink(path)
