"""Observe a frozen audit, and judge what was observed."""
