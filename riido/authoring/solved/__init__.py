"""Solved work: where it came from, and its division into a contract and a reference."""
