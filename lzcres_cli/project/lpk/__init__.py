"""Reads a built package."""
