"""Measure a running sandbox from outside, and hold it to its limits."""
