"""Limits on experiments, and on what an agent gives back."""

from riido.core.limits import GIB, KIB, MIB, Limit

SLOTS = Limit("an experiment", 100_000, "slots")
CONCURRENCY = Limit("an experiment's concurrency", 512, "slots")
PROFILES = Limit("an experiment", 32, "profiles")
CONTINUATIONS = Limit("a chain of stopped experiments", 20, "manifests")
PROFILE_FILE = Limit("a file that a profile carries", 64 * MIB, "bytes")
PROGRAM = Limit("a command outside the system's folders", GIB, "bytes")
CREDENTIAL = Limit("an agent's login file", 256 * KIB, "bytes")
TRACE = Limit("what is kept of an agent's output", 64 * MIB, "bytes")
AGENT_MEMORY = Limit("an agent's memory", 8 * GIB, "bytes")
AGENT_SCRATCH = Limit("what an agent writes", 4 * GIB, "bytes")
