"""How much of the attempts a report shows. It says what it cuts, and where the rest is."""

from riido.core.limits import Limit

ATTEMPTS = Limit("the attempts that open in one report", 10_000, "attempts")
ALL_TEXT = Limit("the diffs, tests and steps in one report", 48_000_000, "characters")
ATTEMPT_TEXT = Limit("the diff, tests and steps shown of one attempt", 500_000, "characters")
TERMINAL_ROWS = Limit("a report's table on a terminal", 40, "rows")
