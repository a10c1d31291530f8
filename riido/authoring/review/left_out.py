"""Whether the tests that a lock sets aside leave the task weaker where it matters."""

from collections.abc import Collection, Iterator, Sequence

from riido.authoring import set_aside
from riido.authoring.review.findings import ReviewFinding, warning
from riido.authoring.set_aside import SetAsideTest
from riido.authoring.solved import scope, trees
from riido.authoring.solved.solution import Solution
from riido.core.text import first_few
from riido.golang.modules.go_mod import GoMods
from riido.task.loading import Task

_MOST_NAMED = 5


def changed_packages(task: Task, solution: Solution, go_mods: GoMods) -> set[str]:
    """Those that the reference or the contract touches, as a lock names them: by import path or by folder."""
    touched = [*trees.changed(solution.base, solution.solved), *task.contract]
    folders = scope.touched_packages(touched, solution.solved | task.contract)
    return {*folders, *(go_mods.import_path(scope.folder_of_package(folder)) for folder in folders)}


def _named(tests: Sequence[SetAsideTest]) -> str:
    return first_few([f"{test.name} ({test.reason})" for test in tests], _MOST_NAMED)


def _lost_suite(test: SetAsideTest) -> ReviewFinding:
    message = f"{test.full_name} is set aside ({test.reason})"
    if test.passing_subtests:
        message += f", and takes {set_aside.counted(test.passing_subtests, 'passing test')} with it"
    return warning("suite_set_aside", message)


def judge(tests: Sequence[SetAsideTest], changed: Collection[str]) -> Iterator[ReviewFinding]:
    left_out = [test for test in tests if not test.skips_itself]
    for package in sorted({test.package for test in left_out if test.package in changed}):
        own = [test for test in left_out if test.package == package]
        named = "all of them" if own[0].is_whole_package else _named(own)
        message = f"the task changes {package}, and a wrong patch may pass, as tests there are set aside"
        yield warning("changed_package_test_set_aside", f"{message}: {named}")
    for test in left_out:
        if test.is_whole_package or test.passing_subtests:
            yield _lost_suite(test)
