"""Rules for what an app runs: its services, routes, injects, deploy parameters and content."""
