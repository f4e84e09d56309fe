"""Rules for skills."""
