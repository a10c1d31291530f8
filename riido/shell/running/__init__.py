"""Run commands in a shell that is ready. Nothing here is slow to import."""
