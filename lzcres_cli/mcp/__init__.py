"""MCP itself: facts, a client, a server, tool search and an HTTP proxy."""
