"""What lzcres knows about each agent host. Any module here that defines `HOST` is registered."""
