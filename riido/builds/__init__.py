"""Reproducible builds."""
