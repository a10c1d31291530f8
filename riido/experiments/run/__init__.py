"""Spend a frozen plan's slots."""
