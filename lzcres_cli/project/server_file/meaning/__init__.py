"""What an operation of an API does, as far as its words tell."""
