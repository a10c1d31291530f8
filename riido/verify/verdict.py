"""A verdict: what was observed of one candidate, and apart from that, the circumstances."""

from typing import Literal

from pydantic import Field

from riido.core.records import Record, SparseRecord
from riido.core.records.circumstance import Circumstance

Status = Literal["accepted", "rejected", "verifier_unknown"]
Cause = Literal["candidate", "environment"]
EXIT_CODES: dict[Status, int] = {"accepted": 0, "rejected": 1, "verifier_unknown": 3}

# In the order in which they run.
Check = Literal["pins", "read", "changed", "scope", "syntax", "shape", "format", "build", "tests", "module"]
CheckResult = Literal["passed", "failed", "unknown", "not_run"]
# The codes of the errors that can keep a machine from judging a candidate.
MachineFault = Literal[
    "abandoned",
    "bad_path",
    "cache_damaged",
    "cache_unwritable",
    "disk_full",
    "machine_busy",
    "module_unavailable",
    "no_c_compiler",
    "no_proc",
    "no_sandbox",
    "no_toolchain",
    "not_permitted",
    "out_of_memory",
    "program_failed",
    "program_missing",
    "program_timeout",
    "reference_fails",
    "resource_limit",
    "source_unavailable",
    "system_error",
    "tests_unstable",
    "tool_failed",
    "tool_killed",
]
# `rules.RULES` says what each means.
Reason = Literal[
    "tests_passed",
    "patch_does_not_apply",
    "no_change",
    "out_of_scope",
    "syntax_error",
    "unsupported_shape",
    "guarded_construct",
    "not_formatted",
    "build_failed",
    "build_limit",
    "tests_failed",
    "crashed",
    "deadlock",
    "cpu_limit",
    "memory_limit",
    "scratch_limit",
    "required_test_skipped",
    "required_test_missing",
    "test_binary_failed",
    "module_changed",
    "wall_limit",
    "test_killed",
    MachineFault,
]


class Diagnostic(SparseRecord):
    """A place in the candidate or a test, and what is wrong there."""

    message: str
    file: str | None = None
    line: int | None = None
    package: str | None = None
    test: str | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        where = " ".join(part for part in (place, self.package, self.test) if part)
        return ": ".join(part for part in (where, self.message) if part)


class Bindings(Record):
    lock: str
    prompt: str
    spec: str
    definition: str
    contract: str
    recipe: str
    # Of the files taken from the candidate, so a folder and its patch agree. Null if it was unreadable.
    candidate: str | None


class Output(Record):
    """What a failing test logged, or what its binary printed. Addresses and times in it vary."""

    package: str
    test: str | None
    text: str


# A test is `unfinished` if its binary ended while it ran, before it had reported an error.
Result = Literal["passed", "failed", "skipped", "unfinished", "not_run"]


class ResultGroup(Record):
    passed: int
    total: int
    # By package and name.
    results: dict[str, dict[str, Result]]


class RequiredResults(Record):
    """Each required test is in one group: those that the untouched source fails, or the rest."""

    must_fix: ResultGroup
    must_keep: ResultGroup


class Verdict(Record):
    """All but `output` and `circumstance` is deterministic; `observation()` is that part."""

    schema: Literal["riido.verdict/1"] = "riido.verdict/1"
    task: str
    status: Status
    reason: Reason
    cause: Cause | None
    terminal_passes: int | None
    # Absent if the task could not be opened, and from the verdicts of riido 0.1.0.
    tests: RequiredResults | None = Field(default=None, exclude_if=lambda tests: tests is None)
    # Whether the tests were to stop at their first failure.
    fail_fast: bool = Field(default=False, exclude_if=lambda fail_fast: not fail_fast)
    checks: dict[str, CheckResult]
    diagnostics: list[Diagnostic]
    changed: list[str]
    ignored: list[str]
    digests: Bindings
    language: str
    toolchain: str
    # The lock's own release, where another was tried in its place.
    locked_toolchain: str | None
    output: list[Output]
    circumstance: Circumstance
    # Set on a sealed task's verdict as it leaves riido. A batch's result also says false.
    sealed: bool | None = Field(default=None, exclude_if=lambda sealed: sealed is None)
    # The keys that were emptied because the task is sealed.
    withheld: list[str] = Field(default_factory=list, exclude_if=lambda keys: not keys)

    def observation(self) -> dict[str, object]:
        left_out = {"output", "circumstance", "sealed", "withheld"}
        # How far parallel tests had come when a binary ended early is chance.
        ended_early = self.terminal_passes is None and self.checks.get("tests") != "not_run"
        if self.tests is None or ended_early:
            left_out.add("tests")
        if not self.fail_fast:
            left_out.add("fail_fast")
        return {name: getattr(self, name) for name in type(self).model_fields if name not in left_out}
