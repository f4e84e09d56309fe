"""Finds the skills and providers that an app has imported."""
