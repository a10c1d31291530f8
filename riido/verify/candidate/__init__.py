"""Read a candidate, and sort what it changes."""
