"""What one run of a test binary gave, put together from the driver's events."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from riido.golang.testing.channel import DriverEvent, EventKind
from riido.sandbox import Outcome

_ENDS_OF_A_TEST = (EventKind.PASSED, EventKind.SKIPPED, EventKind.FAILED, EventKind.INNER_FAILED)


class RunResults(NamedTuple):
    package: str
    outcome: Outcome
    begun: list[str]
    passed: list[str]
    # These two with what each logged.
    skipped: dict[str, str]
    failed: dict[str, str]
    inner_failed: list[str]
    # Tests that had an error, whether or not they ended.
    erred: dict[str, str]
    # Whether every test had its turn.
    finished: bool
    # Whether the driver ended the run at a decisive failure.
    stopped: bool
    changed_go_mod: bool
    # What was done to the things that the tests rely on, and to which (see driver/watch.go.txt),
    # and what was wanted from outside the process (see driver/outside.go.txt).
    acts: set[tuple[str, str]]
    # For each kind of walk over a map, the top-level tests under way then. "" stands for none.
    walks: dict[str, set[str]]
    # The tests that tried to reach another machine, as far as that can be told. "" stands for none.
    dialled_out: set[str]

    def subjects(self, act: str) -> set[str]:
        return {subject for kind, subject in self.acts if kind == act}

    def unfinished(self) -> list[str]:
        ended = {*self.passed, *self.skipped, *self.failed, *self.inner_failed}
        return [name for name in self.begun if name not in ended]


def _walks(events: Iterable[DriverEvent]) -> dict[str, set[str]]:
    walks: dict[str, set[str]] = {}
    under_way: set[str] = set()
    for kind, name, _ in events:
        if kind == EventKind.WALK:
            walks.setdefault(name, set()).update(under_way or [""])
        elif kind == EventKind.BEGUN and "/" not in name:
            under_way.add(name)
        elif kind in _ENDS_OF_A_TEST:
            under_way.discard(name)
    return walks


def _dialled_out(events: Iterable[DriverEvent]) -> set[str]:
    """Among parallel tests, nothing tells which one it was."""
    found = set()
    under_way: dict[str, None] = {}
    for kind, name, _ in events:
        if kind == EventKind.BEGUN:
            under_way[name] = None
        elif kind in _ENDS_OF_A_TEST:
            under_way.pop(name, None)
        elif kind == EventKind.DIALLED_OUT:
            latest = next(reversed(under_way), "")
            if all(f"{latest}/".startswith(f"{other}/") for other in under_way):
                found.add(latest)
    return found


def from_events(package: str, outcome: Outcome, events: Sequence[DriverEvent]) -> RunResults:
    of_kind: defaultdict[EventKind, list[tuple[str, str]]] = defaultdict(list)
    for kind, name, text in events:
        of_kind[kind].append((name, text))
    return RunResults(
        package,
        outcome,
        begun=[name for name, _ in of_kind[EventKind.BEGUN]],
        passed=[name for name, _ in of_kind[EventKind.PASSED]],
        skipped=dict(of_kind[EventKind.SKIPPED]),
        failed=dict(of_kind[EventKind.FAILED]),
        inner_failed=[name for name, _ in of_kind[EventKind.INNER_FAILED]],
        erred=dict(of_kind[EventKind.ERRED]),
        finished=bool(of_kind[EventKind.DONE]),
        stopped=bool(of_kind[EventKind.STOPPED]),
        changed_go_mod=bool(of_kind[EventKind.GO_MOD_CHANGED]),
        acts=set(of_kind[EventKind.ACT]),
        walks=_walks(events),
        dialled_out=_dialled_out(events) if of_kind[EventKind.DIALLED_OUT] else set(),
    )
