"""Which items of a plan are already delivered."""
