"""Commands that are programs of their own: those of `riido`, behind other options."""
