"""Toolchains, modules, compiling, running tests, and facts about Go source."""
