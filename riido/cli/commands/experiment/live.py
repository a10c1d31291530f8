"""Show how far a run is: a bar on a terminal, and occasional lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from riido.cli import output
from riido.experiments.run.display import Display, RunProgress, ShowProgress

_SECONDS_BETWEEN_LOG_LINES = 10
# When no slot has ended meanwhile.
_SECONDS_BETWEEN_IDLE_LINES = 300
_SECONDS_BETWEEN_DRAWINGS = 0.2


def _duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


def describe(progress: RunProgress) -> str:
    parts = [f"{progress.ended}/{progress.slots} slots ended"]
    if progress.seconds_left is not None:
        parts.append(f"about {_duration(progress.seconds_left)} left")
    parts.append(f"{progress.running} running")
    parts += [f"{count} {outcome}" for outcome, count in sorted(progress.outcomes.items())]
    if progress.estimated_usd is not None:
        least = "at least " if progress.unknown_costs else ""
        parts.append(f"estimated cost {least}${progress.estimated_usd:,.2f}")
    return ", ".join(parts)


def _say(line: str) -> None:
    """A terminal that has gone, or a pipe that Ctrl-C closed, must not cost the open slots their receipts."""
    with suppress(OSError):
        output.note(line)


@contextmanager
def _in_a_log() -> Iterator[ShowProgress]:
    logged_at, logged_ended = time.monotonic(), 0

    def show(progress: RunProgress) -> None:
        nonlocal logged_at, logged_ended
        if progress.ended == logged_ended:
            gap = _SECONDS_BETWEEN_IDLE_LINES
        else:
            # The first estimate of the time left is shown at once.
            gap = _SECONDS_BETWEEN_LOG_LINES if logged_ended else 0
        if time.monotonic() - logged_at >= gap:
            logged_at, logged_ended = time.monotonic(), progress.ended
            _say(f"progress: {describe(progress)}")

    yield show


@contextmanager
def _on_a_terminal() -> Iterator[ShowProgress]:
    # rich is slow to import, and only a terminal needs it.
    from riido.cli import progress_bar  # noqa: PLC0415

    drawn_at = 0.0
    with ExitStack() as stack:
        draw = stack.enter_context(progress_bar.with_words())

        def show(progress: RunProgress) -> None:
            nonlocal drawn_at
            if time.monotonic() - drawn_at >= _SECONDS_BETWEEN_DRAWINGS:
                drawn_at = time.monotonic()
                with suppress(OSError):
                    draw(progress.ended, progress.slots, describe(progress))

        yield show
        with suppress(OSError):
            stack.close()


def display() -> Display:
    return Display(_say, output.progress, _on_a_terminal if sys.stderr.isatty() else _in_a_log)
