import os
import signal
import sys

import anyio
import pytest

from lzcres_cli.core.errors import UsageError
from lzcres_cli.core.signals import on_stop_signal, run_until_stopped

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_second_signal_does_not_interrupt_the_cleanup(number):
    cleaned = []

    async def main():
        try:
            os.kill(os.getpid(), number)
            await anyio.sleep_forever()
        finally:
            with anyio.CancelScope(shield=True):
                os.kill(os.getpid(), signal.SIGTERM)
                await anyio.sleep(0.01)
                cleaned.append(True)

    assert run_until_stopped(main) == 128 + number
    assert cleaned
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_an_error_of_the_service_is_raised_as_it_is():
    async def main():
        raise UsageError("no")

    with pytest.raises(UsageError):
        run_until_stopped(main)


def test_a_signal_that_nohup_ignores_stays_ignored():
    previous = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with on_stop_signal(print):
            assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGHUP, previous)
