"""What must hold before a slot is spent."""
