"""Verifying many candidates."""
