"""Behaviour and values that only the contract's new assertions state, and that a prompt omits."""
