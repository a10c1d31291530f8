"""Tasks, their locks, and the verifier."""
