"""What runs on a box. It imports nothing of the author's tools or the linter."""
