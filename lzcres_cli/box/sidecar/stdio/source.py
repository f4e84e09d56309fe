"""Passes calls on to a stdio server. Each user has a process of their own."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from lzcres_cli.box.sidecar.source import Setup
from lzcres_cli.box.sidecar.stdio.process import Program, StdioProcess
from lzcres_cli.box.sidecar.wrapped import WrappedSource
from lzcres_cli.core.errors import CheckFailed, LzcresError, UsageError
from lzcres_cli.core.i18n import _
from lzcres_cli.project.server_file.stdio import StdioFile

_WARM_UP_SECONDS = 10
_NOBODY = "\0"  # the user of the process that waits for the first caller


class StdioSource(WrappedSource):
    def __init__(self, file: StdioFile, setup: Setup) -> None:
        super().__init__(file, setup)
        if setup.api is not None:
            raise UsageError(_("`--api` cannot be used with a stdio server."), _("Remove it."))
        self._program = Program(file.command, file.env, file.idle, setup)
        if not self._program.exists():
            message = _("Cannot find the program {name}.", name=file.command[0])
            raise UsageError(message, _("Install it, or correct `command`. Write each word as its own item."))
        self._timeout = file.timeout
        self._limit = file.max_processes
        self._processes: list[StdioProcess] = []  # including those that are still stopping

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with anyio.create_task_group() as self._tasks:
            if not self._is_personal:  # so that the first greeting has the server's instructions
                await self._greet(_NOBODY, _WARM_UP_SECONDS)
            yield
            self._tasks.cancel_scope.cancel()

    @asynccontextmanager
    async def _using(self, user: str) -> AsyncIterator[StdioProcess]:
        """The user's process, which is not stopped while the block runs."""
        process = await self._acquire(user)
        process.requests += 1
        try:
            await process.session()
            with anyio.fail_after(self._timeout):
                yield process
        except TimeoutError:
            if process.requests == 1:  # it may be stuck for good, and nothing else is using it
                process.stop()
            message = _("The server did not respond within {seconds!s} s.", seconds=f"{self._timeout:g}")
            raise CheckFailed(message) from None
        except LzcresError as error:
            raise CheckFailed(self._secrets.hide(error.message), self._secrets.hide(error.hint)) from None
        finally:
            process.requests -= 1
            process.last_used = time.monotonic()

    async def _acquire(self, user: str) -> StdioProcess:
        while True:
            self._processes = [each for each in self._processes if not each.ended.is_set()]
            alive = {each.user: each for each in self._processes if each.alive}
            if process := alive.get(user) or alive.get(_NOBODY):
                process.user = user
                return process
            if len(self._processes) < self._limit:
                process = StdioProcess(self._program, user, self.on_change)
                self._processes.append(process)
                self._tasks.start_soon(process.run)
                return process
            stopping = [each for each in self._processes if not each.alive]
            leaving = stopping[0] if stopping else self._longest_unused()
            leaving.stop()
            await leaving.ended.wait()

    def _longest_unused(self) -> StdioProcess:
        unused = [each for each in self._processes if not each.requests]
        if not unused:
            message = _("All {count:d} processes of the server are busy with other users.", count=self._limit)
            raise CheckFailed(message, _("Try again, or increase `max_processes`."))
        return min(unused, key=lambda each: each.last_used)
