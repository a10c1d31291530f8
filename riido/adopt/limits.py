"""Limits on what adopt reads, and on what it sends to a model."""

from riido.core.limits import GIB, KIB, MIB, Limit

PLAN = Limit("a plan for adopt", 2 * MIB, "bytes")
PLAN_ITEMS = Limit("a plan for adopt", 10_000, "items")
PLAN_DEPTH = Limit("the nesting of a plan's lists and quotes", 40, "levels")
ISSUES = Limit("a file of issues or earlier attempts", 128 * MIB, "bytes")
TEXT_FILE = Limit("a file that the assessor can search or read", 4 * MIB, "bytes")
TEXT = Limit("all files that the assessor can search", GIB, "bytes")
ITEM_SENT = Limit("an item's text, as sent to the assessor", 8_000, "characters")
REPLY = Limit("the lines that one listing, search or read returns", 8 * KIB, "characters")
LINE = Limit("one line, as shown to the assessor", 300, "characters")
CITATIONS = Limit("one assessment", 10, "citations")
CITED_LINES = Limit("one citation", 200, "lines")
VERIFY_MEMORY = Limit("the memory of a `verify:` command", 8 * GIB, "bytes")
VERIFY_SCRATCH = Limit("what a `verify:` command writes", 8 * GIB, "bytes")
