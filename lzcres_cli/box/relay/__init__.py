"""Runs an unmodified agent on a box, behind a proxy that keeps the user's ticket from it."""
