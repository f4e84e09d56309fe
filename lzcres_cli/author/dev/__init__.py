"""Emulates the resource folder and the gateway of a box. The entry point is `session`."""
