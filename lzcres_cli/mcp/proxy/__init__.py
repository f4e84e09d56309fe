"""A streaming HTTP reverse proxy, and the server that it runs on. It has no routing or access rules."""
