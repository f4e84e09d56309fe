"""The MCP server that `serve`, `bridge --all` and `relay` share. Its tools come from a `ToolSource`."""
