"""Tests a provider: runs scenarios, and compares its tools with a snapshot."""
