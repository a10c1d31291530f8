"""The checks on a candidate besides its tests."""
