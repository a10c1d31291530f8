"""Draft a task's prompt, and hold it to what the verifier demands."""
