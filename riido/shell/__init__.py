"""A sandboxed shell in a checkout, for an agent."""
