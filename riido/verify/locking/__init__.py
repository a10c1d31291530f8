"""Show that a task is sound, and work out what its lock holds."""
