"""The MCP client: reaches a provider, talks to it, and explains a failure."""
