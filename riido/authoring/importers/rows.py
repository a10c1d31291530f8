"""The rows of SWE-bench and its relatives, brought to one form."""

import ast
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from riido.authoring import limits
from riido.authoring.importers import commands
from riido.authoring.importers.commands import TestCommands
from riido.core import records
from riido.core.errors import Refusal
from riido.core.records import ForeignRecord

# Where datasets keep the commands that run a row's tests.
_COMMAND_KEYS = ("eval_script", "test_cmd", "test_cmds", "test_command", "install_config")
# These describe a row, or belong to its benchmark's own harness. Some would give away the fix.
_KNOWN_KEYS = (
    *_COMMAND_KEYS,
    *("instance_id", "number", "language", "repo_language", "created_at", "version", "license", "meta"),
    *("license_name", "difficulty", "issue_specificity", "issue_categories", "state", "title", "body"),
    *("hints", "hints_text", "all_hints_text", "pr_description", "environment_setup_commit"),
    *("image", "image_name", "docker_image", "dockerhub_tag", "log_parser", "eval_type"),
    *("before_repo_set_cmd", "selected_test_files_to_run", "FAIL_TO_FAIL", "PASS_TO_FAIL"),
    *("fixed_tests", "run_result", "test_patch_result", "fix_patch_result"),
)
# A task without such a key would be another task than the row.
_DECISIVE_KEY = re.compile(
    r"(?i)(fail|pass)\w{0,4}.?(to|2).?pass|[fp]2p|(^|_)(tests|patch|requirements|interface|criteria)$|^tests_"
)
# SWE-smith's name for a repository at a commit. A row's id begins with it too.
_SMITH_NAME = re.compile(r"(?:[\w.-]+/)?([\w-]+?)__([\w.-]+?)\.([0-9a-f]{7,40})(?:\.\w[\w.-]*)?")
_CHECKS_OUT_FILES = re.compile(r"git checkout \S+ -- |git apply")


class Revision(NamedTuple):
    # As OWNER/NAME on GitHub.
    repo: str
    # None stands for the head of its default branch.
    commit: str | None


class DatasetRow(NamedTuple):
    dataset: str
    # Each of them has the same files.
    revisions: list[Revision]
    patch: str
    test_patch: str
    statement: str
    fail_to_pass: list[str]
    pass_to_pass: list[str]
    # If so, the task starts from the commit with the patch, and the fix is to undo that.
    patch_adds_bug: bool = False
    commands: TestCommands = TestCommands()


def _listed_in(text: str) -> object:
    try:
        return records.parse(text, list[str])
    except records.Invalid:
        limits.PYTHON_LIST.check(len(text), "a list of tests")
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError("the string should hold a list of names, in JSON or as Python writes it") from error


def _as_list(tests: object) -> object:
    """A dataset gives tests as an array, as a string that holds one, or as an object keyed by test."""
    if tests is None or tests == "":
        return []
    if isinstance(tests, dict):
        return list(tests)
    return _listed_in(tests) if isinstance(tests, str) else tests


def _as_object(value: object) -> object:
    if not isinstance(value, str):
        return value
    try:
        return records.parse(value, dict[str, Any])
    except records.Invalid as error:
        raise ValueError("the string should hold a JSON object") from error


_TestNames = Annotated[list[str], BeforeValidator(_as_list)]


def _not_understood(why: str) -> Refusal:
    return Refusal("row_not_understood", why, "See docs/published-benchmarks.md for the forms of a row.")


def _either(key: str, upper: list[str], lower: list[str]) -> list[str]:
    if upper and lower and set(upper) != set(lower):
        raise _not_understood(f"the row's `{key.upper()}` and `{key}` list different tests")
    return upper or lower


class _Row(ForeignRecord):
    """What all rows but Multi-SWE-bench's share. `hints_text` is never read: it can give away the fix."""

    repo: str
    patch: str
    problem_statement: str
    requirements: str | None = None
    interface: str | None = None
    FAIL_TO_PASS: _TestNames = Field(default_factory=list)
    PASS_TO_PASS: _TestNames = Field(default_factory=list)
    fail_to_pass: _TestNames = Field(default_factory=list)
    pass_to_pass: _TestNames = Field(default_factory=list)

    def _statement(self) -> str:
        """The headings are those under which SWE-bench Pro shows the parts to a model."""
        statement = self.problem_statement
        if self.requirements:
            statement += f"\n\nRequirements:\n{self.requirements}"
        if self.interface:
            statement += f"\n\nNew interfaces introduced:\n{self.interface}"
        return statement

    def _common_form(self, dataset: str, revisions: list[Revision], test_patch: str) -> DatasetRow:
        return DatasetRow(
            dataset=dataset,
            revisions=revisions,
            patch=self.patch,
            test_patch=test_patch,
            statement=self._statement(),
            fail_to_pass=_either("fail_to_pass", self.FAIL_TO_PASS, self.fail_to_pass),
            pass_to_pass=_either("pass_to_pass", self.PASS_TO_PASS, self.pass_to_pass),
        )


class _SweBenchRow(_Row):
    """Also SWE-bench Pro's and SWE-rebench's."""

    base_commit: str
    test_patch: str
    before_repo_set_cmd: str | None = None
    install_config: Annotated[dict[str, Any] | None, BeforeValidator(_as_object)] = None

    def _dataset(self) -> str:
        if self.install_config:
            return "SWE-rebench"
        return "SWE-bench Pro" if self.fail_to_pass or self.before_repo_set_cmd else "SWE-bench"

    def in_common_form(self) -> DatasetRow:
        if not self.test_patch.strip() and _CHECKS_OUT_FILES.search(self.before_repo_set_cmd or ""):
            raise _not_understood("the row's `before_repo_set_cmd` brings tests that its `test_patch` lacks")
        return self._common_form(self._dataset(), [Revision(self.repo, self.base_commit)], self.test_patch)


class _SweSmithRow(_Row):
    instance_id: str = ""
    base_commit: str | None = None
    test_patch: str | None = None

    def _revisions(self) -> list[Revision]:
        """SWE-smith's own copy of a repository has one commit, with a hash that a row need not give."""
        repo = self.repo if "/" in self.repo else f"swesmith/{self.repo}"
        found = [Revision(repo, self.base_commit)] if self.base_commit else []
        if _SMITH_NAME.fullmatch(repo):
            found.append(Revision(repo, None))
        if named := _SMITH_NAME.fullmatch(repo) or _SMITH_NAME.fullmatch(self.instance_id):
            owner, name, commit = named.groups()
            found.append(Revision(f"{owner}/{name}", commit))
        if not found:
            raise _not_understood("neither the row's `base_commit`, its `repo` nor its id names a commit")
        return found

    def in_common_form(self) -> DatasetRow:
        row = self._common_form("SWE-smith", self._revisions(), self.test_patch or "")
        return row._replace(patch_adds_bug=True)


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
            revisions=[Revision(f"{self.org}/{self.repo}", self.base.sha)],
            patch=self.fix_patch,
            test_patch=self.test_patch,
            statement="\n\n".join(paragraphs),
            fail_to_pass=self.f2p_tests + self.s2p_tests + self.n2p_tests,
            pass_to_pass=self.p2p_tests,
        )


def _scripts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _scripts([value.get(key) for key in _COMMAND_KEYS])
    elif isinstance(value, list):
        for part in value:
            yield from _scripts(part)


def _is_swe_smith(row: Mapping[str, object]) -> bool:
    repo, image = str(row.get("repo")), str(row.get("image_name") or "")
    if repo.startswith("swesmith/") or "swesmith" in image or _SMITH_NAME.fullmatch(repo):
        return True
    if row.get("test_patch") or row.get("install_config"):
        return False
    return bool(image or _SMITH_NAME.fullmatch(str(row.get("instance_id"))))


def _kind_of(value: object) -> type[_SweBenchRow | _SweSmithRow | _MultiSweBenchRow]:
    if not isinstance(value, dict):
        return _SweBenchRow
    if "fix_patch" in value:
        return _MultiSweBenchRow
    return _SweSmithRow if _is_swe_smith(value) else _SweBenchRow


def unknown_keys(value: object) -> list[str]:
    """Those that hold something, and that riido neither reads nor knows to have no part in a task."""
    if not isinstance(value, dict):
        return []
    known = {*_KNOWN_KEYS, *_kind_of(value).model_fields}
    return sorted(key for key, held in value.items() if key not in known and held not in (None, "", [], {}))


def parse(value: object, place: str) -> DatasetRow:
    given = records.convert(value, _kind_of(value), place)
    if decisive := list(filter(_DECISIVE_KEY.search, unknown_keys(value))):
        keys = ", ".join(f"`{key}`" for key in decisive)
        raise _not_understood(f"riido does not know what the row means by {keys}")
    assert isinstance(value, dict)
    scripts = _scripts(value | given.model_dump(include={"install_config"}))
    return given.in_common_form()._replace(commands=commands.read(scripts))


def identifier(value: object) -> str | None:
    """The id that a row gives itself, however faulty the rest of it is."""
    if not isinstance(value, dict):
        return None
    if "instance_id" not in value and {"org", "repo", "number"} <= value.keys():
        return f"{value['org']}__{value['repo']}-{value['number']}"
    given = value.get("instance_id")
    return None if given is None else str(given)
