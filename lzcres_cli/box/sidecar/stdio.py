"""A stdio server as a source of tools. Each user has a process of their own."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from lzcres_cli.box.sidecar import results
from lzcres_cli.box.sidecar.process import Program, StdioProcess
from lzcres_cli.box.sidecar.token import check_not_masked, token_problems
from lzcres_cli.core.errors import CheckFailed, LzcresError
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.client.failure import RpcError
from lzcres_cli.mcp.protocol.tool import ServedTool
from lzcres_cli.mcp.server.source import ToolCall, ToolSource, text_result
from lzcres_cli.project.server_file import ServerFile

DEFAULT_TIMEOUT, DEFAULT_IDLE, DEFAULT_PROCESSES = 300, 600, 8
_WARM_UP_SECONDS = 10
_GREETING_SECONDS = 2  # some clients give up on `server/discover` after three
_NOBODY = "\0"  # the user of the process that waits for the first caller


class StdioSource(ToolSource):
    changing = True
    reports_health = True

    def __init__(self, file: ServerFile, program: Program) -> None:
        super().__init__()
        self.name = file.text("name") or self.name
        self._program, self._personal = program, file.uses("{user}")
        self._timeout, self._idle = file.number("timeout", DEFAULT_TIMEOUT), file.number("idle", DEFAULT_IDLE)
        self._limit = max(1, int(file.number("max_processes", DEFAULT_PROCESSES)))
        self._instructions = file.text("instructions") or None
        self._processes: list[StdioProcess] = []  # including those that are still stopping
        self._token_problems = token_problems(file, program.token)
        self._last_called: dict[str, StdioProcess] = {}  # by user

    async def start(self) -> None:
        """Start the first caller's process, so that the first greeting has its instructions."""
        if not self._personal:
            await self._greet(_NOBODY, _WARM_UP_SECONDS)

    async def close(self) -> None:
        for process in self._processes:
            process.stop()
        await asyncio.gather(*(process.task for process in self._processes))

    async def instructions(self, user: str) -> str:
        return (
            await self._greet(user, _GREETING_SECONDS) if self._instructions is None else self._instructions
        )

    async def tools(self, user: str) -> Sequence[ServedTool]:
        async with self._using(user) as process:
            return await process.tools()

    async def health(self, user: str) -> Sequence[LzcresError]:
        try:
            await self.tools(user)
        except LzcresError as error:
            return [*self._token_problems, error]
        return self._token_problems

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
            text = " ".join(filter(None, [error.message, error.hint, unsure]))
            self._program.log(text)
            result = results.no_answer(text)
        if not restarted:
            return result
        note = _(
            "[The server was restarted before this call. Anything that earlier calls selected, opened "
            "or kept in memory is gone, so set it up again.]"
        )
        return results.with_note(result, note, essential=True)

    async def _run(self, process: StdioProcess, call: ToolCall) -> JsonObject:
        token = self._program.token
        report = call.progress

        def progress(done: float, total: float | None, text: str | None) -> None:
            if report:
                report(done, total, token.hide(text))

        session = await process.session()
        try:
            # `call.meta` is not passed on: like a header, it may contain the caller's credentials.
            result = await session.call_tool(call.tool.name, call.arguments, on_progress=report and progress)
        except RpcError as error:  # the tool's own answer
            result = text_result(f"{error.message} {error.hint}".strip(), error=True)
        return results.stdio_result(result, token)

    async def _greet(self, user: str, seconds: float) -> str:
        with suppress(LzcresError, TimeoutError):  # listing the tools reports the failure
            async with asyncio.timeout(seconds), self._using(user) as process:
                text = self._program.token.hide((await process.session()).instructions)
                if self._instructions is None and not self._personal:
                    self._instructions = text
                return text
        return ""

    @asynccontextmanager
    async def _using(self, user: str) -> AsyncIterator[StdioProcess]:
        """The user's process, which is not stopped while the block runs."""
        process, hide = await self._acquire(user), self._program.token.hide
        process.requests += 1
        try:
            await process.session()
            async with asyncio.timeout(self._timeout):
                yield process
        except TimeoutError:
            if process.requests == 1:  # it may be stuck for good, and nothing else is using it
                process.stop()
            message = _("The server did not respond within {seconds!s} s.", seconds=f"{self._timeout:g}")
            raise CheckFailed(message) from None
        except LzcresError as error:
            raise CheckFailed(hide(error.message), hide(error.hint)) from None
        finally:
            process.requests -= 1
            process.last_used = time.monotonic()

    async def _acquire(self, user: str) -> StdioProcess:
        while True:
            self._processes = [each for each in self._processes if not each.task.done()]
            alive = {each.user: each for each in self._processes if each.alive}
            if process := alive.get(user) or alive.get(_NOBODY):
                process.user = user
                return process
            if len(self._processes) < self._limit:
                self._processes.append(process := StdioProcess(self._program, user, self.on_change))
                self._stop_when_idle(process)
                return process
            if len(alive) == len(self._processes):
                self._make_room()
            stopping = [each.task for each in self._processes if not each.alive]
            await asyncio.wait(stopping, return_when=asyncio.FIRST_COMPLETED)

    def _make_room(self) -> None:
        unused = [each for each in self._processes if not each.requests]
        if not unused:
            message = _("All {count:d} processes of the server are busy with other users.", count=self._limit)
            raise CheckFailed(message, _("Try again, or increase `max_processes`."))
        min(unused, key=lambda each: each.last_used).stop()

    def _stop_when_idle(self, process: StdioProcess) -> None:
        left = self._idle if process.requests else process.last_used + self._idle - time.monotonic()
        if left <= 0:
            process.stop()
        elif process.alive:
            asyncio.get_running_loop().call_later(left, self._stop_when_idle, process)
