"""What a page shows of one verdict. Whatever is cut says how much is missing."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from riido.batch.results import BatchResult
from riido.verify.verdict import ResultGroup

MOST_TESTS = 100
_LINE_KINDS = (
    (("diff ", "+++ ", "--- "), "file"),
    (("@@",), "hunk"),
    (("+",), "added"),
    (("-",), "removed"),
)
# Past this many, a patch has no colours: each run is an element that the browser must hold.
_MOST_RUNS = 400


class Excerpt(NamedTuple):
    text: str
    characters_left_out: int


class _Allowance:
    """So many characters, for several texts together."""

    def __init__(self, characters: int) -> None:
        self.left = characters

    def take(self, text: str, most: int | None = None) -> Excerpt:
        shown = text[: min(self.left, most or self.left)]
        self.left -= len(shown)
        return Excerpt(shown, len(text) - len(shown))


class PatchRun(NamedTuple):
    """Lines of one kind that follow each other."""

    kind: str
    text: str


class PatchView(NamedTuple):
    runs: list[PatchRun]
    characters_left_out: int


class FailingTest(NamedTuple):
    package: str
    # None stands for the package's binary as a whole.
    name: str | None
    # Such as `must fix, failed`. Empty if it is not a required test.
    standing: str
    output: Excerpt


class GroupCount(NamedTuple):
    label: str
    passed: int
    total: int
    not_run: int


class VerdictView(NamedTuple):
    anchor: str
    # Where the whole verdict is, such as `results.jsonl, line 3`.
    place: str
    model: str
    task: str
    status: str
    reason: str
    cause: str | None
    fail_fast: bool
    groups: list[GroupCount]
    diagnostics: Excerpt
    ignored: Excerpt
    failing: list[FailingTest]
    failing_left_out: int
    # None if the results do not hold it.
    patch: PatchView | None
    is_withheld: bool
    # None if the results do not say.
    is_sealed: bool | None


def _line_kind(line: str) -> str:
    return next((kind for starts, kind in _LINE_KINDS if line.startswith(starts)), "")


def _patch(patch: str, characters: int) -> PatchView:
    shown = _Allowance(characters).take(patch)
    lines = shown.text.removesuffix("\n").split("\n") if shown.text else []
    runs = [PatchRun(kind, "\n".join(run) + "\n") for kind, run in groupby(lines, _line_kind)]
    if len(runs) > _MOST_RUNS:
        runs = [PatchRun("", shown.text)]
    return PatchView(runs, shown.characters_left_out)


def _groups(result: BatchResult) -> dict[str, ResultGroup]:
    if result.tests is None:
        return {}
    return {"must fix": result.tests.must_fix, "must keep": result.tests.must_keep}


def _count(label: str, group: ResultGroup, result: BatchResult) -> GroupCount:
    if result.withheld and result.checks.get("tests") == "not_run":
        return GroupCount(label, group.passed, group.total, group.total)
    results = Counter(each for tests in group.results.values() for each in tests.values())
    return GroupCount(label, group.passed, group.total, results["not_run"])


def _standings(result: BatchResult) -> Iterator[tuple[tuple[str, str | None], str]]:
    for label, group in _groups(result).items():
        for package, tests in group.results.items():
            for name, outcome in tests.items():
                if outcome not in ("passed", "not_run"):
                    yield (package, name), f"{label}, {outcome}"


def _failing(result: BatchResult, allowance: _Allowance) -> tuple[list[FailingTest], int]:
    """Those that have output come first. Also returns how many are left out."""
    standings = dict(_standings(result))
    outputs: dict[tuple[str, str | None], str] = {}
    for each in result.output:
        outputs[each.package, each.test] = outputs.get((each.package, each.test), "") + each.text
    tests = list(outputs | standings)
    shown = []
    for package, name in tests[:MOST_TESTS]:
        if allowance.left == 0:
            break
        allowance.take(f"{package} {name}")
        # One long output must leave room for the next test.
        most = allowance.left if len(outputs) == 1 else allowance.left // 2
        output = allowance.take(outputs.get((package, name), ""), most)
        shown.append(FailingTest(package, name, standings.get((package, name), ""), output))
    return shown, len(tests) - len(shown)


def view(result: BatchResult, model: str, anchor: str, place: str, characters: int) -> VerdictView:
    """The patch gets `characters`, and so do all the other texts together."""
    allowance = _Allowance(characters)
    ignored = allowance.take(", ".join(result.ignored), characters // 8)
    diagnostics = allowance.take("\n".join(map(str, result.diagnostics)), characters // 3)
    failing, failing_left_out = _failing(result, allowance)
    return VerdictView(
        anchor=anchor,
        place=place,
        model=model,
        task=result.instance_id,
        status=result.status,
        reason=result.reason,
        cause=result.cause,
        fail_fast=result.fail_fast,
        groups=[_count(label, group, result) for label, group in _groups(result).items()],
        diagnostics=diagnostics,
        ignored=ignored,
        failing=failing,
        failing_left_out=failing_left_out,
        patch=None if result.patch is None else _patch(result.patch, characters),
        is_withheld=bool(result.withheld),
        is_sealed=result.sealed,
    )
