"""What a task is: its definition, its lock, its source and its checkout."""
