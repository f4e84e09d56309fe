"""Runs one call of a REST tool, from its arguments to its result."""

from collections.abc import Sequence

from lzcres_cli.box.sidecar import results
from lzcres_cli.box.sidecar.api import Api, CannotConnect, NoReply, Reply
from lzcres_cli.box.sidecar.rest.arguments import InvalidArguments, checked_arguments
from lzcres_cli.box.sidecar.rest.request import build_request
from lzcres_cli.box.sidecar.rest.response import api_result, body_limit
from lzcres_cli.box.sidecar.rest.routes import Routes
from lzcres_cli.box.sidecar.rest.service import Service
from lzcres_cli.box.sidecar.secrets import check_not_masked
from lzcres_cli.box.sidecar.source import Setup
from lzcres_cli.core.errors import LzcresError
from lzcres_cli.core.i18n import sentences
from lzcres_cli.core.jsontext import JsonObject
from lzcres_cli.mcp.protocol.messages import UNREACHABLE
from lzcres_cli.mcp.server.source import ToolCall, marked, no_answer, text_result
from lzcres_cli.project.server_file.auth import Auth
from lzcres_cli.project.server_file.operation import Operation


class Caller:
    def __init__(self, service: Service, setup: Setup, missing_secrets: Sequence[LzcresError]) -> None:
        self.api = Api(service.url, service.timeout)
        self._service = service
        self._routes = Routes(service.operations, service.excluded)
        self._secrets = setup.secrets
        self._log = setup.log
        self._missing_secrets = missing_secrets

    async def call(self, operation: Operation, call: ToolCall) -> JsonObject:
        check_not_masked(call.arguments)
        try:
            reply = await self._send(operation, call)
        except InvalidArguments as error:
            return text_result(self._secrets.hide(sentences(error.message, error.hint)), error=True)
        except CannotConnect as error:
            return self._no_answer(error.message, error.hint)
        except NoReply as error:
            return self._no_answer(error.message, "" if operation.read_only else results.may_have_changed())
        result = api_result(operation, reply, self._service.charset, self._secrets)
        if self._missing_secrets and reply.response.status_code in (401, 403):
            result = results.with_note(result, self._missing_secrets[0].message, essential=False)
            return marked(result, UNREACHABLE)
        return result

    async def _send(self, operation: Operation, call: ToolCall) -> Reply:
        values = checked_arguments(operation, call.tool.definition["inputSchema"], call.arguments)

        async def attempt(auth: Auth) -> Reply:
            request = build_request(self.api.url, operation, values, auth, self._routes)
            return await self.api.send(request, body_limit)

        return await self._service.authenticator.send(call.user, attempt)

    def _no_answer(self, message: str, hint: str) -> JsonObject:
        text = self._secrets.hide(sentences(message, hint))
        self._log(text)
        return no_answer(text)
