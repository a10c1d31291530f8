"""The second rung: a plan's own `verify:` commands."""
