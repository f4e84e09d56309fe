"""YAML, read as the official builder reads it, with positions, and edited as text."""
