"""Whether a task is fair, strong and hard to bend."""
