"""Rules for the server files that `lzcres serve` runs."""
