"""Start a sandbox's processes, and see that each ends and is collected."""
