"""`lzcres serve`: offers the REST API or stdio server in a server file as an MCP provider."""
