"""Creates a project, or adds to an existing one."""
