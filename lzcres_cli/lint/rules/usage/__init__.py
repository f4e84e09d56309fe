"""Rules for how skills use the tools of their package."""
