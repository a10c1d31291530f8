"""riido's test driver: lay it over Go's library, run a test binary with it, and read what it recorded."""
