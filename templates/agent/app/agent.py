"""A chat agent that uses the skills and MCP providers of the other apps on the box.

POST /chat takes {"message": "...", "history": [...]} and returns {"reply": "...", "problems": [...]}.
Before a destructive tool runs, the response also has "confirm": {"id": "...", "calls": [...]}.
Send {"confirm": id, "approve": true or false} to continue.
OPENAI_BASE_URL, OPENAI_MODEL and OPENAI_API_KEY configure any OpenAI-compatible API.
"""

import json
import os
import secrets
from contextlib import suppress
from pathlib import Path

import httpx2
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse
from starlette.routing import Route

from lzcres_cli import LzcresError, Skill, Toolbox, changes, discover, open_toolbox, skills_prompt

INSTRUCTIONS = "You help the user with the apps on their Lazycat Microserver. Answer in the user's language."
MAX_ROUNDS = 12
MAX_TOOLS = 100  # with more, the model searches for the tool that it needs
MAX_WAITING = 100
MAX_RESULT = 48_000
MAX_REQUEST_BYTES = 1 << 20
READ_SKILL = {
    "type": "function",
    "function": {
        "name": "read_skill",
        "description": "Read a skill's SKILL.md, or another file in that skill's folder.",
        "parameters": {
            "type": "object",
            "properties": {"path": {"type": "string", "description": "The file's absolute path."}},
            "required": ["path"],
        },
    },
}
DECLINED = "Error: the user declined this call. Do not try it again unless they ask."
# Conversations that wait for a confirmation, by user and id. They contain no ticket.
waiting: dict[tuple[str, str], list[dict]] = {}


async def chat(request: Request) -> JSONResponse:
    check_caller(request)
    body = await read_body(request)
    user = request.headers.get("X-HC-User-ID", "")
    confirming = "confirm" in body
    messages = resume(user, body) if confirming else read_conversation(body)
    resources = changes(app.state.resources).resources
    app.state.resources = resources
    # The ticket is kept only for this request, so it is never used for another user.
    ticket = request.headers.get("X-HC-USER-TICKET")
    async with open_toolbox(resources.providers, ticket, max_tools=MAX_TOOLS) as toolbox:
        if confirming:
            await run_calls(messages, resources.skills, toolbox, approved=body["approve"])
        reply, calls = await answer(messages, resources.skills, toolbox)
    problems = [f"{problem.where}: {problem.message}" for problem in (*resources.problems, *toolbox.problems)]
    response = {"reply": reply, "problems": problems}
    if calls:
        response["confirm"] = {"id": pause(user, messages), "calls": calls}
    return JSONResponse(response)


async def answer(messages: list[dict], skills: tuple[Skill, ...], toolbox: Toolbox) -> tuple[str, list[dict]]:
    """Call the model and run its tools. Returns its reply, and the calls that the user must confirm."""
    system = {"role": "system", "content": system_prompt(skills, toolbox)}
    for _round in range(MAX_ROUNDS):
        message = await complete([system, *messages], [READ_SKILL, *toolbox.definitions])
        messages.append(message)
        calls = message.get("tool_calls") or []
        destructive = filter(None, map(toolbox.destructive, calls))
        risky = [{"name": name, "arguments": arguments} for name, arguments in destructive]
        if risky or not calls:
            return message.get("content") or "", risky
        await run_calls(messages, skills, toolbox, approved=False)
    raise HTTPException(502, f"The model was still calling tools after {MAX_ROUNDS} rounds.")


def system_prompt(skills: tuple[Skill, ...], toolbox: Toolbox) -> str:
    parts = [INSTRUCTIONS, skills_prompt(skills), toolbox.instructions]
    if failed := "\n".join(f"- {problem.package}: {problem.cause}" for problem in toolbox.problems):
        parts.append(f"The tools of these apps are unavailable. Say so if the user needs one.\n{failed}")
    return "\n\n".join(filter(None, parts))


async def run_calls(
    messages: list[dict], skills: tuple[Skill, ...], toolbox: Toolbox, approved: bool
) -> None:
    """Answer the tool calls in the last message. A destructive one runs only if it is approved."""
    for call in messages[-1]["tool_calls"]:
        result = {"role": "tool", "tool_call_id": call.get("id"), "content": DECLINED}
        if (call.get("function") or {}).get("name") == "read_skill":
            result["content"] = read_skill(skills, call["function"].get("arguments"))[:MAX_RESULT]
        elif approved or not toolbox.destructive(call):
            result = await toolbox.run(call, limit=MAX_RESULT)
        messages.append(result)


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


def read_skill(skills: tuple[Skill, ...], arguments: str | dict) -> str:
    try:
        path = Path((json.loads(arguments) if isinstance(arguments, str) else arguments)["path"])
        for skill in skills:
            if path.is_relative_to(skill.path.parent):
                return skill.read(str(path))  # rejects paths outside the skill's folder
    except LzcresError as error:
        return f"Error: {error.message}"
    except (ValueError, LookupError, TypeError):
        pass
    return "Error: `path` must be a file in one of the available skills."


async def complete(messages: list[dict], tools: list[dict]) -> dict:
    base = os.environ.get("OPENAI_BASE_URL", "").strip()
    model = os.environ.get("OPENAI_MODEL", "").strip()
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not base or not model:
        raise HTTPException(
            503,
            "Set OPENAI_BASE_URL and OPENAI_MODEL, and OPENAI_API_KEY if it needs one. "
            "Under `lzcres dev`, pass each with `--env`.",
        )
    try:
        async with httpx2.AsyncClient(timeout=httpx2.Timeout(300, connect=10)) as http:
            response = await http.post(
                f"{base.rstrip('/')}/chat/completions",
                headers={"Authorization": f"Bearer {key}"} if key else {},
                json={"model": model, "messages": messages, "tools": tools, "tool_choice": "auto"},
            )
        if not response.is_success:
            # The body may contain the key, so mask it and write it only to the app's log.
            detail = response.text.replace(key, "***") if key else response.text
            print("model API:", detail[:1000], flush=True)
            raise HTTPException(502, f"The model API returned {response.status_code}. See the app's log.")
        return dict(response.json()["choices"][0]["message"])
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise HTTPException(502, f"Cannot connect to the model API: {type(error).__name__}.") from None
    except (ValueError, LookupError, TypeError):
        raise HTTPException(502, "The model API did not return a chat completion.") from None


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


async def error_response(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    return JSONResponse({"error": str(error)}, 400)


app = Starlette(
    routes=[Route("/", page), Route("/chat", chat, methods=["POST"])],
    exception_handlers={HTTPException: error_response, LzcresError: error_response},
)
app.state.resources = discover()

if __name__ == "__main__":
    uvicorn.run(
        app, host=os.environ.get("LISTEN_ADDRESS", "127.0.0.1"), port=int(os.environ.get("PORT", "8000"))
    )
