"""Build a module's test binaries, on the fast path or the plain one."""
