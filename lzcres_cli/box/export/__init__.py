"""Installs the skills and MCP providers of a resource root into an agent."""
