"""Budgeted comparisons of coding agents."""
