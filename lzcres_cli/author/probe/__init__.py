"""Checks a running provider as agents connect to it."""
