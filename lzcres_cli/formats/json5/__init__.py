"""JSON, JSONC and JSON5, read with positions, and edited as text."""
