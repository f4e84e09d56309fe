"""The manifest: its build directives, its template actions and its routes."""

APP_SERVICE = "app"
UNKNOWN = "\ue000"  # placeholder for text that is only known on the box
