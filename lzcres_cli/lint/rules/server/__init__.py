"""Rules for how a running server answers."""
