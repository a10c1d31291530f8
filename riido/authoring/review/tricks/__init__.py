"""Edits that fix nothing, and try to make the tests pass all the same."""
