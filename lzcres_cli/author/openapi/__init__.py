"""Converts an OpenAPI document to the tools of a server file."""
