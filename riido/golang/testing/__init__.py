"""Run test binaries, and read what riido's driver recorded."""
