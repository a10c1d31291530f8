"""What goes into a test binary on the fast path."""
