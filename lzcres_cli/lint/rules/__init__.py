"""Rules: pure functions from the model to findings, each with its explanation beside it."""
