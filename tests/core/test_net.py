import pytest

from lzcres_cli.core.net import is_loopback, reaches_this_machine


@pytest.mark.parametrize(
    "host", ["localhost", "LOCALHOST", "127.0.0.1", "127.8.0.1", "::1", "[::1]", "::ffff:127.0.0.1"]
)
def test_loopback(host):
    assert is_loopback(host) and reaches_this_machine(host)


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]"])
def test_the_unspecified_address_is_not_loopback(host):
    assert reaches_this_machine(host) and not is_loopback(host)


@pytest.mark.parametrize("host", ["", "web", "127.0.0.1.example.com", "localhost.example.com", "192.0.2.1"])
def test_other_hosts(host):
    assert not reaches_this_machine(host)
