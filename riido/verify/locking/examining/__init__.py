"""Run the tests of a reference, and learn what they need and which of them can be required."""
