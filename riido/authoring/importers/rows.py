"""The rows of SWE-bench and Multi-SWE-bench, brought to one form."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field

from riido.core import records
from riido.core.records import ForeignRecord

# Where datasets keep the commands that run a row's tests.
_COMMAND_KEYS = ("eval_script", "test_cmd", "test_cmds", "test_command", "install_config")
_TAGS_FLAG = re.compile(r"""(?<![\w-])--?tags(?:=|[ \t]+)(?:\\?["']([\w., ]*)|([\w.,]+))""")
# A script also holds the test patch, and commands that install tools.
_RUNS_TESTS = re.compile(r"(?m)^(?![-+]).*(?:\bgo test\b|\bgotestsum\b|\bGOFLAGS=).*")


class DatasetRow(NamedTuple):
    dataset: str
    repo: str
    commit: str
    patch: str
    test_patch: str
    statement: str
    fail_to_pass: list[str]
    pass_to_pass: list[str]
    tags: Sequence[str] = ()


def _as_list(tests: object) -> object:
    """A dataset gives tests as an array, as a string that holds one, or as an object keyed by test."""
    if tests is None or tests == "":
        return []
    if isinstance(tests, dict):
        return list(tests)
    if isinstance(tests, str):
        try:
            return records.parse(tests, list[str])
        except records.Invalid as error:
            raise ValueError("the string should hold a JSON array of names") from error
    return tests


_TestNames = Annotated[list[str], BeforeValidator(_as_list)]


class _SweBenchRow(ForeignRecord):
    """`hints_text` is never read, since it can give away the fix."""

    repo: str
    base_commit: str
    patch: str
    test_patch: str
    problem_statement: str
    FAIL_TO_PASS: _TestNames = Field(default_factory=list)
    PASS_TO_PASS: _TestNames = Field(default_factory=list)

    def in_common_form(self) -> DatasetRow:
        return DatasetRow(
            dataset="SWE-bench",
            repo=self.repo,
            commit=self.base_commit,
            patch=self.patch,
            test_patch=self.test_patch,
            statement=self.problem_statement,
            fail_to_pass=self.FAIL_TO_PASS,
            pass_to_pass=self.PASS_TO_PASS,
        )


class _BaseCommit(ForeignRecord):
    sha: str


class _ResolvedIssue(ForeignRecord):
    title: str | None = None
    body: str | None = None


class _MultiSweBenchRow(ForeignRecord):
    """The pull request's own title and body are never read, since they describe the fix."""

    org: str
    repo: str
    base: _BaseCommit
    fix_patch: str
    test_patch: str
    resolved_issues: list[_ResolvedIssue]
    # Tests that pass with the fix, and without it fail, are skipped, do not run, or pass too.
    f2p_tests: _TestNames = Field(default_factory=list)
    s2p_tests: _TestNames = Field(default_factory=list)
    n2p_tests: _TestNames = Field(default_factory=list)
    p2p_tests: _TestNames = Field(default_factory=list)

    def in_common_form(self) -> DatasetRow:
        paragraphs = []
        for issue in self.resolved_issues:
            paragraphs += [text for text in (issue.title, issue.body) if text]
        return DatasetRow(
            dataset="Multi-SWE-bench",
            repo=f"{self.org}/{self.repo}",
            commit=self.base.sha,
            patch=self.fix_patch,
            test_patch=self.test_patch,
            statement="\n\n".join(paragraphs),
            fail_to_pass=self.f2p_tests + self.s2p_tests + self.n2p_tests,
            pass_to_pass=self.p2p_tests,
        )


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value.replace("\\\n", " ")
    elif isinstance(value, dict):
        yield from _texts([value.get(key) for key in _COMMAND_KEYS])
    elif isinstance(value, list):
        for part in value:
            yield from _texts(part)


def _tags_in_commands(value: object) -> list[str]:
    """The build tags that a row's own test commands pass."""
    found = set()
    for command in _RUNS_TESTS.findall("\n".join(_texts(value))):
        for quoted, bare in _TAGS_FLAG.findall(command):
            found.update((quoted or bare).replace(",", " ").split())
    return sorted(found)


def parse(value: object, place: str) -> DatasetRow:
    if isinstance(value, dict) and "fix_patch" in value:
        row = records.convert(value, _MultiSweBenchRow, place).in_common_form()
    else:
        row = records.convert(value, _SweBenchRow, place).in_common_form()
    return row._replace(tags=_tags_in_commands(value))


def identifier(value: object) -> str | None:
    """The id that a row gives itself, however faulty the rest of it is."""
    if not isinstance(value, dict):
        return None
    if "instance_id" not in value and {"org", "repo", "number"} <= value.keys():
        return f"{value['org']}__{value['repo']}-{value['number']}"
    given = value.get("instance_id")
    return None if given is None else str(given)
