"""What every benchmark shares. A target is a ratio between two figures of the same run."""

import statistics
import sys
import time

RIIDO = [sys.executable, "-m", "riido"]
_missed = []


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(*works, runs=5):
    """Time each work in turn, so that a drift in the machine's speed touches all alike."""
    rounds = [[seconds(work) for work in works] for _ in range(runs)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def report(name, value, detail, *, at_least=None, at_most=None):
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    target = f">= {at_least}" if at_least is not None else f"<= {at_most}" if at_most is not None else "none"
    print(f"{'ok    ' if met else 'MISSED'} {name}: {value:.2f} (target {target}; {detail})", flush=True)
    if not met:
        _missed.append(name)


def finish():
    sys.exit(1 if _missed else 0)
