"""The tools of all imported providers, for one user."""
