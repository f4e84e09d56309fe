"""The external domain, with a certificate made for the test."""

import datetime
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from lzcres_cli.cli.render.findings import render_findings
from lzcres_cli.core.errors import UsageError
from lzcres_cli.lint.rules.server.connection import REDIRECT_TO_HTTP
from support.mock_mcp import answering, mock, only_at, probe, rules_of
from support.servers import TICKET, sdk_app, serve
from support.snapshots import assert_snapshot


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context for `localhost`, which the client trusts."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=localhost"), datetime.timedelta(1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, tmp_path / "localhost.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def by_domain(server, endpoint="/mcp", name="localhost"):
    return probe(server, endpoint, domain=f"{name}:{server.port}", ticket=TICKET)


def test_the_external_domain(tls):
    with mock(tls=tls) as server:
        report = by_domain(server, "/mcp?view=all")
    assert (report["ok"], report["via"], report["findings"]) == (True, "external", [])
    assert report["url"] == f"https://localhost:{server.port}/mcp?view=all"
    assert {headers["Host"] for *_, headers in server.seen} == {f"localhost:{server.port}"}


def test_an_unknown_authority(tls, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with mock(tls=tls) as server:
        report = by_domain(server)
    assert (report["cause"], server.seen) == ("tls", []) and "SSL_CERT_FILE" in report["hint"]


def test_another_name(tls):
    with mock(tls=tls) as server:
        report = by_domain(server, name="127.0.0.1")
    assert (report["cause"], server.seen) == ("tls", []) and "certificate" in report["message"]


def test_https_to_a_plain_port():
    with serve(sdk_app()) as server:
        report = by_domain(server)
    assert report["cause"] == "tls" and "plain HTTP" in report["hint"]


def test_a_missing_certificate_file(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none.pem"))
    with mock() as server, pytest.RaisesGroup(pytest.RaisesExc(UsageError, match="SSL_CERT_FILE")):
        by_domain(server)


def test_the_login_page_of_a_box(tls):
    with mock(answering(307, "", {"Location": "https://box.example/sys/login?redirect=x"}), tls) as server:
        report = by_domain(server)
    assert report["cause"] == "login-required" and "public_path" in report["hint"]


def test_a_redirect_to_http_is_not_followed_there(tls):
    with mock() as plain:
        downgrade = {"Location": f"http://localhost:{plain.port}/mcp"}
        with mock(only_at("/mcp", lambda call: call.send(307, "", downgrade)), tls) as server:
            report = by_domain(server, "/mcp/")
    assert (report["ok"], rules_of(report), plain.seen) == (True, ["server-redirect-to-http"], [])
    assert "`endpoint: /mcp`" in report["findings"][0]["hint"]
    rule, where, message, hint = (report["findings"][0][key] for key in ("rule", "path", "message", "hint"))
    assert_snapshot(rule, render_findings([REDIRECT_TO_HTTP.at(where, message, hint)]))
