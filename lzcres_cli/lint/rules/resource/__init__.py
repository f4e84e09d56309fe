"""Rules for any exported folder."""
