"""Editors that change one value in a configuration file and keep every other character."""
