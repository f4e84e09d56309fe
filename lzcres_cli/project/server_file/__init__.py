"""A server file, `ID.server.yml`: what `lzcres serve` offers as tools.

Each kind of file is a subclass of `ServerFile` in a module of its own, with its keys and their checks, and
`kinds.py` lists them. `serve` and `validate` both run `checks.check_server_file`.
"""

SUFFIX = ".server.yml"
# Holds the server files if the buildscript generates the content folder. The build copies them there.
SERVERS_FOLDER = "mcp-servers"
RECORD_KEY = "x-generated"  # what `add mcp` wrote, so that it can recognize the author's edits
HOST_VARIABLE = "LZCRES_API_HOST"  # the Host header for the app, if its route keeps the browser's
FIELDS_ARGUMENT = "_fields"  # every REST tool takes it
