"""Limits on a shell's commands."""

from riido.core.limits import GIB, KIB, MIB, Limit

DEFAULT_SECONDS = 600
DEFAULT_OUTPUT_BYTES = 10 * MIB

SECONDS = Limit("the time limit of a shell's command", 86_400, "seconds")
MEMORY = Limit("the memory of a shell's command", 8 * GIB, "bytes")
DISK = Limit("a checkout with its shell's own folders", 16 * GIB, "bytes")
STREAM = Limit("the input, or the kept output, of a shell's command", GIB, "bytes")
# The kernel takes 128 KiB with the final NUL, and 2 MiB in all. bubblewrap takes 9,000 words.
WORD = Limit("an argument or a variable of a shell's command", 128 * KIB - 1, "bytes")
WORD_BYTES = Limit("all arguments and variables of a shell's command", 1536 * KIB, "bytes")
ARGUMENTS = Limit("a shell's command", 5000, "arguments")
VARIABLES = Limit("the environment of a shell's command", 1000, "variables")
