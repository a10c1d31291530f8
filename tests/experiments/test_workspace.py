"""An agent's workspace: its build cache, and a task with a go.work, a tag, cgo, a link and a dependency."""

import os

import pytest

from riido.batch.workers import bundles
from riido.batch.workers.candidates import Settings
from riido.core import files
from riido.core.shipped import code_digest
from riido.experiments.agents import workspace as workspaces
from riido.experiments.run import candidate
from riido.experiments.run.gates import of_task
from riido.golang.toolchain import releases
from riido.shell import common_cache
from riido.verify.locking.locker import lock
from tests.builds.conftest import proxy  # noqa: F401
from tests.experiments.test_planning import runner_of
from tests.samples import go, make_task
from tests.support import write

APP = "module example.com/app\n\ngo 1.22\n"
TEST = "func Test{}(t *testing.T) {{\n\tif {} {{\n\t\tt.Fail()\n\t}}\n}}"
SOURCE = {
    "go.work": "go 1.22\n\nuse (\n\t./app\n\t./lib\n)\n",
    "lib/go.mod": "module example.com/lib\n\ngo 1.22\n",
    "lib/lib.go": 'package lib\n\n// int two(void) { return 2; }\nimport "C"\n\nvar Two = int(C.two())\n',
    "app/go.mod": APP,
    "app/app.go": go("var Two = lib.Two", "example.com/lib", package="app"),
    "app/app_test.go": "//go:build extra\n\n"
    + go(TEST.format("Tagged", "Two != 2"), "testing", package="app"),
}
CONTRACT = {"app/hello_test.go": go(TEST.format("Hello", 'Hello != "hello you"'), "testing", package="app")}
HELLO = {"app/hello.go": go('var Hello = greeting.For("you")', "example.com/greeting", package="app")}


@pytest.fixture
def task(tmp_path, proxy, monkeypatch):  # noqa: F811
    for name, value in proxy.env.items():
        monkeypatch.setenv(name, value)
    pins = {"app/go.mod": f"{APP}\nrequire example.com/greeting v1.2.0\n", "app/go.sum": proxy.go_sum}
    folder = make_task(
        tmp_path / "layered",
        source=SOURCE,
        contract=CONTRACT,
        reference=HELLO | pins,
        settings='tags = ["extra"]',
        mutable='["*.go", "go.mod", "go.sum"]',
    )
    (folder / "source/latest").symlink_to("app")
    return lock(folder, runs=1)


def test_an_agent_runs_go_as_the_task_does_and_a_worker_accepts_its_work(task):
    runner = runner_of()
    of_task.self_check(task, runner)
    with workspaces.opened(task) as workspace:
        write(workspace.tree, HELLO)
        script = "cd -P latest && go get example.com/greeting && go test -vet=off -v"
        outcome = runner.check(workspace, ["/bin/sh", "-c", script])
        assert b"--- PASS: TestTagged" in outcome.stdout, outcome.stderr
        patch = candidate.capture(workspace, runner.credentials).patch
    verdict = bundles.verify(bundles.pack(task), task.lock_digest, code_digest(), Settings(), patch)
    assert (verdict.status, verdict.changed) == ("accepted", ["app/go.mod", "app/go.sum", "app/hello.go"])
    assert "latest" not in verdict.ignored
    assert task.spec()["tags"] == ["extra"]


def test_packages_that_the_task_does_not_test_are_compiled_too(tmp_path):
    source = {
        "go.mod": APP,
        "app.go": "package app\n",
        "other/other.go": go("var New = ring.New", "container/ring", package="other"),
    }
    contract = {"app_test.go": go(TEST.format("Two", "Two != 2"), "testing", package="app")}
    reference = {"app.go": go("var Two = 2", package="app")}
    settings = 'packages = ["."]'
    folder = make_task(
        tmp_path / "part", source=source, contract=contract, reference=reference, settings=settings
    )
    count_compiled = "go vet -x ./... 2>&1 | grep -cE '/(compile|vet) '"
    script = f"{count_compiled}; echo 'var Other = 1' >> other/other.go; {count_compiled}"
    with workspaces.opened(lock(folder, runs=1)) as workspace:
        untouched, edited = runner_of().check(workspace, ["/bin/sh", "-c", script]).stdout.split()
    assert int(untouched) == 0 < int(edited)


def test_the_cache_that_warms_all_tasks_does_not_grow_with_their_number(tmp_path, monkeypatch):
    toolchain = releases.find()
    monkeypatch.setenv("RIIDO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(common_cache, "_MOST_UNUSED_ACTIONS", 3)
    borrowed = []
    for number in range(12):
        loan, kept = tmp_path / f"loan-{number}", tmp_path / f"kept-{number}"
        with common_cache.CommonCache(toolchain).lent(loan, "/warm", keep_in=kept):
            borrowed.append(len([*loan.glob("*/*-a")]))
            # As the go command would: it reads or makes what all tasks share, and adds the task's own.
            if number:
                os.utime(loan / "00/00shared-a")
            else:
                write(loan, {"00/00shared-a": "shared"})
            write(loan, {f"01/01own{number}-a": "own"})
        assert sorted(files.read_tree(kept)) == ["00/00shared-a", f"01/01own{number}-a"]
    assert borrowed == [0, 2, 3, 4, 5, 2, 3, 4, 5, 2, 3, 4]


@pytest.mark.parametrize("packages", ['["./added"]', '[".", "./added", "./only"]'])
def test_the_self_check_takes_a_package_of_tests_alone_and_one_that_the_solution_adds(tmp_path, packages):
    only_tests = go(TEST.format("Nothing", "false"), "testing", package="only")
    folder = make_task(
        tmp_path / "part",
        source={"go.mod": APP, "app.go": "package app\n", "only/only_test.go": only_tests},
        contract={"added/added_test.go": go(TEST.format("Two", "Two != 2"), "testing", package="added")},
        reference={"added/added.go": go("var Two = 2", package="added")},
        settings=f"packages = {packages}",
        mutable='["*.go"]',
    )
    task = lock(folder, runs=1)
    of_task.self_check(task, runner_of())
    with workspaces.opened(task) as workspace:
        compiled = runner_of().check(workspace, ["/bin/sh", "-c", "go vet -x ./... 2>&1 | grep -c '/vet '"])
    assert compiled.stdout == b"0\n"
