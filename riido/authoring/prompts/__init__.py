"""Draft a task's prompt: what the contract needs, and what the verifier enforces."""
