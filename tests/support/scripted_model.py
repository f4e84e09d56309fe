"""An OpenAI-compatible API that plays back what a test gives it."""

import json
import re
from contextlib import contextmanager

from support.serving import Api

KEY = "sk-q7Lm2Zx9Rt4Vb8Nk3Hs6"


def calls(*pairs, **more):
    """A message that calls functions. Each pair is a name and its arguments, as an object or as raw text."""
    functions = [
        {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)}
        for name, given in pairs
    ]
    listed = [{"id": f"c{n}", "type": "function", "function": each} for n, each in enumerate(functions)]
    return {"role": "assistant", "content": None, "tool_calls": listed, **more}


def reads(skill):
    def message(request):
        path = re.search(rf"<path>(.*{skill}.SKILL\.md)</path>", request["messages"][0]["content"])[1]
        return calls(("read_skill", {"path": path}))

    return message


class ScriptedModel(Api):
    """`turns` are played in order, and then from the start again.

    A turn is a reply's text, a message, a function of the request, or a status with headers and a body.
    """

    def __init__(self):
        super().__init__()
        self.turns = ["Done."]
        self.env = {"LZCRES_MODEL_URL": f"{self.url}/v1", "LZCRES_MODEL": "scripted", "LZCRES_MODEL_KEY": KEY}

    @property
    def requests(self):
        return [json.loads(each["body"]) for each in self.seen]

    def answer(self, request):
        turn = self.turns[(len(self.seen) - 1) % len(self.turns)]
        while callable(turn):
            turn = turn(json.loads(request["body"]))
        if isinstance(turn, tuple):
            return turn
        message = {"role": "assistant", "content": turn} if isinstance(turn, str) else turn
        body = {"choices": [{"message": message}], "usage": {"total_tokens": 100}}
        return 200, {}, json.dumps(body).encode()


@contextmanager
def scripted_model(*turns):
    with ScriptedModel() as model:
        model.turns = list(turns) or model.turns
        yield model
