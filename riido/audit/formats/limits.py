"""Limits on an audit's inputs and results."""

from riido.core.limits import MIB, Limit

CASES_FILE = Limit("an audit's file of cases", 256 * MIB, "bytes")
OBSERVATIONS = Limit("an audit", 500_000, "observations")
EVIDENCE_INDICES = Limit("an audit's rows", 10_000_000, "evidence indices")
# The driver holds a result to the same size and depth.
VALUE = Limit("the input or the expected values of one case", MIB, "bytes")
VALUE_DEPTH = Limit("the nesting of a value in an audit", 30, "levels")
ANSWERS = Limit("all that one source returns for one property", 128 * MIB, "bytes")
# JSON is read to 200 levels, and results.json has three around an answer. The driver writes at most 193.
ANSWER_DEPTH = Limit("the nesting of an answer", 197, "levels")
