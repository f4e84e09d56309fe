"""The TLS context for a client."""

import ssl
from functools import cache

import httpx2

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.oserrors import os_reason


def tls_context(scheme: str, *, verify: bool = True) -> ssl.SSLContext:
    if scheme != "https":
        return _unused_context()
    try:
        return httpx2.create_ssl_context(verify=verify)
    except OSError as error:
        message = _("Cannot read the certificates in SSL_CERT_FILE: {reason!s}.", reason=os_reason(error))
        raise UsageError(message) from None


@cache
def _unused_context() -> ssl.SSLContext:
    """Loading the trusted certificates is slow, so plain http gets a context that trusts nobody."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
