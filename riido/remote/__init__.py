"""Reach a verifier that runs elsewhere. This works on any system, with no extra."""
