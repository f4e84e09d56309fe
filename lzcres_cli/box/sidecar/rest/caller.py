"""Runs one call of a REST tool, from its arguments to its result."""

from collections.abc import Sequence
from functools import partial

from lzcres_cli.box.sidecar import results
from lzcres_cli.box.sidecar.api import Api, CannotConnect, NoReply, Reply
from lzcres_cli.box.sidecar.authenticator import Authenticator, Identity, LoginFailed
from lzcres_cli.box.sidecar.links import Links
from lzcres_cli.box.sidecar.rest.arguments import InvalidArguments, checked_arguments
from lzcres_cli.box.sidecar.rest.request import build_request
from lzcres_cli.box.sidecar.rest.response import Answer
from lzcres_cli.box.sidecar.rest.routes import Routes
from lzcres_cli.box.sidecar.rest.service import Service
from lzcres_cli.box.sidecar.secrets import check_not_masked
from lzcres_cli.box.sidecar.source import Setup
from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.i18n import _, sentences
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.files import AS_FILE
from lzcres_cli.mcp.protocol.messages import UNREACHABLE
from lzcres_cli.mcp.server.source import ToolCall, marked, no_answer, text_result
from lzcres_cli.project.server_file import FIELDS_ARGUMENT
from lzcres_cli.project.server_file.operation import Operation

_MAX_FIELDS = 100


class Caller:
    def __init__(self, service: Service, setup: Setup, missing_secrets: Sequence[LzcresError]) -> None:
        backend = service.backend
        self._api = Api(backend, setup.host)
        self._authenticator = Authenticator(self._api, backend.path, setup.secrets, service.secrets)
        self._service = service
        self._routes = Routes(service.operations, service.excluded, backend.path)
        self._secrets = setup.secrets
        self._log = setup.log
        self._missing_secrets = missing_secrets
        self.links = Links()

    async def check(self, user: str) -> None:
        await self._api.check_connection()
        await self._authenticator.check_login(user)

    async def close(self) -> None:
        self.links.close()
        await self._api.close()

    async def call(self, operation: Operation, call: ToolCall) -> JsonObject:
        check_not_masked(call.arguments)
        try:
            answer = await self._send(operation, call)
        except InvalidArguments as error:
            return text_result(self._secrets.hide(sentences(error.message, error.hint)), error=True)
        except (CannotConnect, LoginFailed) as error:
            return self._no_answer(error.message, error.hint)
        except NoReply as error:
            return self._no_answer(error.message, "" if operation.read_only else results.may_have_changed())
        result = answer.result()
        status = answer.reply.response.status_code
        if self._missing_secrets and result["isError"] and status in (200, 400, 401, 403):
            note = sentences(*(f"{each.message} {each.hint}" for each in self._missing_secrets))
            result = results.with_note(result, note, essential=False)
            return marked(result, UNREACHABLE) if status in (401, 403) else result
        if status == 401:
            return results.with_note(result, self._authenticator.advice(), essential=False)
        return result

    async def _send(self, operation: Operation, call: ToolCall) -> Answer:
        arguments = dict(call.arguments)
        is_own = FIELDS_ARGUMENT in operation.arguments
        fields = None if is_own else _paths(arguments.pop(FIELDS_ARGUMENT, None))
        given = checked_arguments(operation, call.tool.definition["inputSchema"], arguments)
        path = ""

        async def attempt(identity: Identity) -> Reply:
            nonlocal path
            request = build_request(self._api.backend, operation, given, identity, self._routes)
            path = request.url.path
            return await self._api.send(request)

        reply = await self._authenticator.send(call.user, attempt)
        link = partial(self.links.add, call.user)
        as_file = call.meta.get(AS_FILE) is True
        return Answer(operation, reply, self._service.charset, self._secrets, link, path, fields, as_file)

    def _no_answer(self, message: str, hint: str) -> JsonObject:
        text = self._secrets.hide(sentences(message, hint))
        self._log(text)
        return no_answer(text)


def _paths(value: object) -> list[str] | None:
    """The value of `_fields`. Models also send it as one text, with commas or as JSON."""
    if isinstance(value, str):
        value = [part.strip(" []\"'") for part in value.split(",")]
    if not value:
        return None
    if not isinstance(value, list) or len(value) > _MAX_FIELDS or not all(isinstance(x, str) for x in value):
        raise InvalidArguments(_('`_fields` must be a list of paths, such as ["id", "owner.name"].'))
    return [path for path in value if path] or None
