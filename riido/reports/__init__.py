"""Pages that present records."""
