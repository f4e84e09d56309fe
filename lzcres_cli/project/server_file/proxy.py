"""A server file with `mcp`: an app's own MCP server, which needs the app's credentials."""

from lzcres_cli.project.server_file.http import HTTP_SETTINGS, HttpFile


class ProxyFile(HttpFile):
    key = "mcp"
    settings = HTTP_SETTINGS
    default_timeout = 300
