"""What runs on the author's machine. Its features do not import each other."""
