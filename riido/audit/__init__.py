"""Finite property audits of Go functions."""
