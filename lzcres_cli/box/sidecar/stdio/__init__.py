"""A stdio server as a source of tools."""
