"""Calls one tool."""
