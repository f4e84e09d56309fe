"""Files in a call and in its result. They travel outside the model's context."""

import base64
import binascii
from typing import NamedTuple, Self

from lzcres_cli.core.errors import CheckFailed
from lzcres_cli.core.i18n import _
from lzcres_cli.core.jsontext import JsonObject

MAX_FILE_BYTES = 10 << 20  # as Base64, it has to fit in one message
AS_FILE = "lzcres/file"  # in a call's `_meta`: asks for a link to the reply as it is, even if it is text
FILE_SCHEMA: JsonObject = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "description": "The file's name, with its extension."},
        "text": {"type": "string", "description": "The content of a text file."},
        "base64": {"type": "string", "description": "Any other content. Have a program encode it."},
    },
    "required": ["name"],
}


def is_file_schema(schema: JsonObject) -> bool:
    properties = schema.get("properties")
    return isinstance(properties, dict) and properties.keys() == FILE_SCHEMA["properties"].keys()


def too_large() -> str:
    return _("The file is larger than {limit:d} MiB, the limit.", limit=MAX_FILE_BYTES >> 20)


class File(NamedTuple):
    name: str
    data: bytes

    @classmethod
    def read(cls, value: object) -> Self:
        """The file that an argument holds. Raises CheckFailed."""
        given = {k: v for k, v in value.items() if v is not None} if isinstance(value, dict) else {}
        has_keys = given.keys() in ({"name", "text"}, {"name", "base64"})
        if not has_keys or not given["name"] or not all(isinstance(each, str) for each in given.values()):
            message = _("A file is an object with `name`, and either `text` or `base64`.")
            raise CheckFailed(message, _("The server does not read paths."))
        data = given["text"].encode() if "text" in given else _decoded(given["base64"])
        if len(data) > MAX_FILE_BYTES:
            raise CheckFailed(too_large())
        return cls(given["name"].replace("\\", "/").rpartition("/")[2], data)

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.data).decode()

    def as_argument(self) -> JsonObject:
        return {"name": self.name, "base64": self.encoded}


def _decoded(text: str) -> bytes:
    if "\n" in text:  # the `base64` command wraps its lines
        text = "".join(text.split())
    try:
        return binascii.a2b_base64(text, strict_mode=True)
    except ValueError:
        message = _("`base64` is not valid Base64.")
        raise CheckFailed(message, _("Do not write it yourself: have a program encode the file.")) from None
