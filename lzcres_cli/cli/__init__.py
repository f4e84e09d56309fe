"""The command line: options and printing. Heavy imports stay inside the functions."""

import gc

# Imports and parsing make many objects and hardly any cycles. This runs before typer is imported.
gc.set_threshold(200_000)
