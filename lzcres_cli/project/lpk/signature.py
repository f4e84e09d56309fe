"""Verifies the signature that `lzc-cli lpk sign` adds under META/."""

import base64
import hashlib
import json
from dataclasses import dataclass, field

from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.core.progress import Progress, no_progress
from lzcres_cli.project.lpk.archive import LpkTree

LOCK_FILE = "META/release.lock"
MAX_SIGNATURES = 16
_SIGNATURES = "META/signatures"
_MAX_LOCK_BYTES = 16 << 20
_MAX_SMALL_BYTES = 16 << 10


@dataclass(frozen=True, slots=True)
class SigningKey:
    id: str
    fingerprint: str | None  # of the raw public key; None if that cannot be read
    valid: bool


@dataclass(slots=True)
class Signature:
    keys: list[SigningKey] = field(default_factory=list)
    errors: list[tuple[str, str]] = field(default_factory=list)  # a path under META/, and what is wrong
    # Files that differ from the lock file; None if they could not be compared.
    mismatches: list[tuple[str, str]] | None = None

    @property
    def valid(self) -> bool:
        return not self.errors and self.mismatches == []


def read_signature(tree: LpkTree, progress: Progress = no_progress) -> Signature | None:
    """Read and verify the signature. Return None if the package is not signed."""
    names = [name for name in tree.listing(_SIGNATURES) if name.endswith(".sig") and name[0] != "."]
    if not names and not tree.exists(LOCK_FILE):
        return None
    signature = Signature()
    lock = _read(tree, LOCK_FILE, _MAX_LOCK_BYTES)
    objects = _objects(lock)
    if objects is None:
        signature.errors.append((LOCK_FILE, _("The signed list of file digests is missing or invalid.")))
        return signature
    if not names:
        signature.errors.append((LOCK_FILE, _("The package has a list of file digests, but no signature.")))
    if len(names) > MAX_SIGNATURES:
        message = _(
            "The package has too many signatures. lzcres verifies at most {limit:d}.", limit=MAX_SIGNATURES
        )
        signature.errors.append((_SIGNATURES, message))
        names = []
    for name in names:
        key, error = _verify(tree, name, lock)
        signature.keys.append(key)
        if error:
            signature.errors.append((f"{_SIGNATURES}/{name}", error))
    signature.mismatches = _compare(tree, objects, progress)
    return signature


def _read(tree: LpkTree, path: str, limit: int) -> bytes:
    entry = tree.entry(path)
    return tree.read(path, limit) if entry and entry.kind == "file" and entry.size <= limit else b""


def _mapping(data: bytes) -> JsonObject:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _objects(lock: bytes) -> dict[str, JsonObject] | None:
    # Limit the number of values: a file full of `{}` needs many times its size in memory when parsed.
    if lock.count(b"{") + lock.count(b"[") + lock.count(b",") > 500_000:
        return None
    items = _mapping(lock).get("objects")
    if not isinstance(items, list):
        return None
    if not all(isinstance(item, dict) and isinstance(item.get("path"), str) for item in items):
        return None
    return {item["path"]: item for item in items}


def _verify(tree: LpkTree, name: str, lock: bytes) -> tuple[SigningKey, str | None]:
    # Slow to import, and few packages are signed.
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    record = _mapping(_read(tree, f"{_SIGNATURES}/{name}", _MAX_SMALL_BYTES))
    key_id = record["key_id"] if isinstance(record.get("key_id"), str) else name.removesuffix(".sig")
    if record.get("algorithm") != "ed25519" or record.get("signed_file") != LOCK_FILE:
        return SigningKey(key_id, None, False), _("This is not an Ed25519 signature of `META/release.lock`.")
    key_file = f"META/keys/{key_id}.pub"
    try:
        key = load_pem_public_key(_read(tree, key_file, _MAX_SMALL_BYTES))
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        message = _("The key file {file} is missing or is not an Ed25519 public key.", file=key_file)
        return SigningKey(key_id, None, False), message
    fingerprint = "sha256:" + hashlib.sha256(key.public_bytes_raw()).hexdigest()
    try:
        key.verify(base64.b64decode(record.get("signature", "")), lock)
    except (InvalidSignature, ValueError, TypeError):
        return SigningKey(key_id, fingerprint, False), _("The signature does not match `META/release.lock`.")
    return SigningKey(key_id, fingerprint, True), None


def _compare(tree: LpkTree, objects: dict[str, JsonObject], progress: Progress) -> list[tuple[str, str]]:
    present = {
        path: entry
        for path, entry in tree.entries.items()
        if entry.kind != "dir" and not path.startswith("META/")
    }
    total = sum(entry.size for entry in present.values())
    done = 0

    def digest(path: str) -> str:
        nonlocal done
        content = hashlib.sha256()
        with tree.open(path) as file:
            while chunk := file.read(1 << 20):
                content.update(chunk)
                done += len(chunk)
                progress(done, total)
        return "sha256:" + content.hexdigest()

    found = []
    for path in sorted(present.keys() | objects.keys()):
        entry = present.get(path)
        signed = objects.get(path)
        if entry is None:
            found.append((path, _("This file was removed after the package was signed.")))
        elif signed is None:
            found.append((path, _("This file was added after the package was signed.")))
        elif entry.kind != "file" or entry.size != signed.get("size") or digest(path) != signed.get("digest"):
            found.append((path, _("This file was changed after the package was signed.")))
    return found
