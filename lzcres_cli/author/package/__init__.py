"""Builds LPKs in the same way as the official builder, and inspects them."""
