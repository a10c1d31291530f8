"""Choose the reader of an adapter's output."""

from riido.experiments.analysis.steps import claude, codex
from riido.experiments.analysis.steps.step import Step, plain_output

_READERS = {"codex": codex.read, "claude": claude.read}


def read_steps(adapter: str, stdout: bytes, stderr: bytes) -> list[Step]:
    """A command has no known format, so its steps are what it printed."""
    reader = _READERS.get(adapter)
    steps = reader(stdout) if reader else list(plain_output(stdout, "standard output"))
    return [*steps, *plain_output(stderr, "standard error")]
