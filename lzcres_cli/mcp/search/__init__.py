"""Ranks tools for a request, in English and Chinese."""
