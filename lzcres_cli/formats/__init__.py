"""File formats: read with positions, and edited as text."""
