"""The loop that gives skills and tools to a model. `ask`, `test` and the chat template all run it."""
