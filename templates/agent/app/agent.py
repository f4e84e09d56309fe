"""A chat agent that uses the skills and MCP providers of the other apps on the box.

POST /chat takes {"message": "...", "history": [...]} and returns "reply", "steps" and "problems".
Before a destructive tool runs, the response also has "confirm": {"id": "...", "calls": [...]}.
Send {"confirm": id, "approve": true or false} to continue.
OPENAI_BASE_URL, OPENAI_MODEL and OPENAI_API_KEY configure any OpenAI-compatible API.
"""

import json
import os
import secrets
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse
from starlette.routing import Route

from lzcres_cli import Agent, LzcresError, Model, ToolUse, changes, discover, open_toolbox

INSTRUCTIONS = "You help the user with the apps on their Lazycat Microserver. Answer in the user's language."
MAX_TOOLS = 100  # with more, the model searches for the tool that it needs
MAX_WAITING = 100
MAX_REQUEST_BYTES = 1 << 20
# Conversations that wait for a confirmation, by user and id. They contain no ticket.
waiting: dict[tuple[str, str], list[dict]] = {}


class NeedsConfirmation(Exception):
    def __init__(self, use: ToolUse) -> None:
        self.call = {"name": use.function, "arguments": use.arguments}


async def chat(request: Request) -> JSONResponse:
    check_caller(request)
    body = await read_body(request)
    user = request.headers.get("X-HC-User-ID", "")
    messages = resume(user, body) if "confirm" in body else read_conversation(body)
    decisions = [body["approve"]] if "confirm" in body else []

    def approve(use: ToolUse) -> bool:
        if decisions:  # the conversation goes on from the call that the user was asked about
            return decisions.pop()
        if use.destructive:
            raise NeedsConfirmation(use)
        return True

    model = configured_model()
    resources = changes(app.state.resources).resources
    app.state.resources = resources
    response = {"reply": ""}
    # The ticket is kept only for this request, so it is never used for another user.
    ticket = request.headers.get("X-HC-USER-TICKET")
    async with open_toolbox(resources.providers, ticket, max_tools=MAX_TOOLS) as toolbox:
        agent = Agent(
            model,
            resources.skills,
            toolbox,
            approve=approve,
            on_step=lambda _step: decisions.clear(),  # a decision never carries over to another call
            instructions=INSTRUCTIONS,
        )
        try:
            response["reply"] = await agent.answer(messages)
        except NeedsConfirmation as asked:
            response["confirm"] = {"id": pause(user, messages), "calls": [asked.call]}
        except LzcresError as error:
            response["error"] = error.message
    response["steps"] = [asdict(step) for step in agent.steps]
    response["problems"] = [
        f"{each.where}: {each.message}" for each in (*resources.problems, *toolbox.problems)
    ]
    return JSONResponse(response, 502 if "error" in response else 200)


def configured_model() -> Model:
    url, name, key = (os.environ.get(f"OPENAI_{end}", "").strip() for end in ("BASE_URL", "MODEL", "API_KEY"))
    if not (url and name):
        raise HTTPException(503, "Set OPENAI_BASE_URL and OPENAI_MODEL. Under `lzcres dev`, use `--env`.")
    return Model(url, name, key)


def pause(user: str, messages: list[dict]) -> str:
    if len(waiting) >= MAX_WAITING:
        del waiting[next(iter(waiting))]
    key = secrets.token_urlsafe()
    waiting[user, key] = messages
    return key


def resume(user: str, body: dict) -> list[dict]:
    if not isinstance(body["confirm"], str) or not isinstance(body.get("approve"), bool):
        raise HTTPException(400, 'Send {"confirm": "...", "approve": true or false}.')
    if (user, body["confirm"]) not in waiting:
        raise HTTPException(404, "This confirmation has expired. Send your message again.")
    return waiting.pop((user, body["confirm"]))


def check_caller(request: Request) -> None:
    """Other apps and other sites' pages arrive as the user too, and could approve their own calls."""
    headers = request.headers
    if headers.get("X-HC-SOURCE", "client") != "client":
        raise HTTPException(403, "This app answers only people, not other apps.")
    opens_page = request.method == "GET" and headers.get("Sec-Fetch-Dest") in ("document", "iframe")
    if headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not opens_page:
        raise HTTPException(403, "Requests from another site's page are not allowed.")


async def read_body(request: Request) -> dict:
    # A form on another site cannot send this content type, which prevents CSRF.
    if not request.headers.get("content-type", "").lower().startswith("application/json"):
        raise HTTPException(415, "Send Content-Type: application/json.")
    data = b""
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_REQUEST_BYTES:
            raise HTTPException(413, "The conversation is larger than 1 MiB.")
    with suppress(ValueError, RecursionError):
        body = json.loads(data)
        if isinstance(body, dict):
            return body
    raise HTTPException(400, "Send a JSON object.")


def read_conversation(body: dict) -> list[dict]:
    try:
        turns = [*body.get("history", []), {"role": "user", "content": body["message"]}]
        if all(turn["role"] in ("user", "assistant") and isinstance(turn["content"], str) for turn in turns):
            return [{"role": turn["role"], "content": turn["content"]} for turn in turns]
    except (LookupError, TypeError):
        pass
    raise HTTPException(400, 'Send {"message": "..."}, and earlier user and assistant turns in "history".')


async def page(request: Request) -> FileResponse:
    check_caller(request)
    # Only the box's launcher may frame the page: another could trick the user into approving a call.
    launcher = os.environ.get("LAZYCAT_APP_DOMAIN", "").partition(".")[2]
    headers = {"Content-Security-Policy": f"frame-ancestors 'self' {launcher}".strip()}
    return FileResponse(Path(__file__).with_name("index.html"), headers=headers)


async def markdown_script(request: Request) -> FileResponse:
    return FileResponse(Path(__file__).with_name("markdown.js"), media_type="text/javascript")


async def error_response(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    return JSONResponse({"error": str(error)}, 400)


app = Starlette(
    routes=[Route("/", page), Route("/markdown.js", markdown_script), Route("/chat", chat, methods=["POST"])],
    exception_handlers={HTTPException: error_response, LzcresError: error_response},
)
app.state.resources = discover()

if __name__ == "__main__":
    uvicorn.run(
        app, host=os.environ.get("LISTEN_ADDRESS", "127.0.0.1"), port=int(os.environ.get("PORT", "8000"))
    )
