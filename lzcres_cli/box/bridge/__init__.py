"""A stdio MCP server for one provider, or for all of them."""
