"""Facts about MCP that need no I/O: messages, headers, names and schemas."""
