"""Rules for the archive of a built package."""
