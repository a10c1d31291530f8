"""The role runner: a model plays a role within a budget, and gives a typed result."""
