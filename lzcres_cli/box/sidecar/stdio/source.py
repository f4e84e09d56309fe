"""Passes calls on to a stdio server. Each user has a process of their own."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

import anyio

from lzcres_cli.box.sidecar import results
from lzcres_cli.box.sidecar.secrets import check_not_masked
from lzcres_cli.box.sidecar.source import Setup, SidecarSource
from lzcres_cli.box.sidecar.stdio.process import Program, StdioProcess
from lzcres_cli.core.errors import CheckFailed, LzcresError, UsageError
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.failure import RpcError
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.source import ToolCall, no_answer, text_result
from lzcres_cli.project.server_file.placeholders import USER
from lzcres_cli.project.server_file.stdio import StdioFile

_WARM_UP_SECONDS = 10
_GREETING_SECONDS = 2  # some clients give up on `server/discover` after three
_NOBODY = "\0"  # the user of the process that waits for the first caller


class StdioSource(SidecarSource):
    changing = True

    def __init__(self, file: StdioFile, setup: Setup) -> None:
        super().__init__(file, setup)
        if setup.api is not None:
            raise UsageError(_("`--api` cannot be used with a stdio server."), _("Remove it."))
        self._program = Program(file.command, file.env, file.idle, setup)
        if not self._program.exists():
            message = _("Cannot find the program {name}.", name=file.command[0])
            raise UsageError(message, _("Install it, or correct `command`. Write each word as its own item."))
        self._secrets = setup.secrets
        self._is_personal = file.uses(USER)
        self._timeout = file.timeout
        self._limit = file.max_processes
        self._instructions = file.instructions or None
        self._processes: list[StdioProcess] = []  # including those that are still stopping
        self._last_called: dict[str, StdioProcess] = {}  # by user

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with anyio.create_task_group() as self._tasks:
            if not self._is_personal:  # so that the first greeting has the server's instructions
                await self._greet(_NOBODY, _WARM_UP_SECONDS)
            yield
            self._tasks.cancel_scope.cancel()

    async def instructions(self, user: str) -> str:
        if self._instructions is None:
            return await self._greet(user, _GREETING_SECONDS)
        return self._instructions

    async def tools(self, user: str) -> Sequence[ServedTool]:
        async with self._using(user) as process:
            return await process.tools()

    async def health(self, user: str) -> Sequence[LzcresError]:
        try:
            await self.tools(user)
        except LzcresError as error:
            return [*self.missing_secrets, error]
        return self.missing_secrets

    async def call(self, call: ToolCall) -> JsonObject:
        check_not_masked(call.arguments)
        sent = False
        restarted = False
        try:
            async with self._using(call.user) as process:
                restarted = self._last_called.get(call.user, process) is not process
                self._last_called[call.user] = process
                sent = True
                result = await self._run(process, call)
        except LzcresError as error:
            unsure = results.may_have_changed() if sent and not call.tool.read_only else ""
            text = sentences(error.message, error.hint, unsure)
            self.setup.log(text)
            result = no_answer(text)
        if not restarted:
            return result
        note = _(
            "[The server was restarted before this call. Anything that earlier calls selected, opened "
            "or kept in memory is gone, so set it up again.]"
        )
        return results.with_note(result, note, essential=True)

    async def _run(self, process: StdioProcess, call: ToolCall) -> JsonObject:
        def report(done: float, total: float | None, text: str | None) -> None:
            if call.progress:
                call.progress(done, total, self._secrets.hide(text))

        session = await process.session()
        on_progress = report if call.progress else None
        try:
            # `call.meta` is not passed on: like a header, it may contain the caller's credentials.
            result = await session.call_tool(call.tool.name, call.arguments, on_progress=on_progress)
        except RpcError as error:  # the tool's own answer
            result = text_result(sentences(error.message, error.hint), error=True)
        return results.passed_on(result, self._secrets)

    async def _greet(self, user: str, seconds: float) -> str:
        with suppress(LzcresError), anyio.move_on_after(seconds):  # listing the tools reports a failure
            async with self._using(user) as process:
                session = await process.session()
                text = self._secrets.hide(session.instructions)
                if self._instructions is None and not self._is_personal:
                    self._instructions = text
                return text
        return ""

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
