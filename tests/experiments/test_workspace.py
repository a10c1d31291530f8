"""An agent's workspace, for a task with a go.work, a tag, cgo, a link and a new dependency."""

import pytest

from riido.batch.workers import bundles
from riido.batch.workers.candidates import Settings
from riido.core.shipped import code_digest
from riido.experiments.agents import workspace as workspaces
from riido.experiments.run import candidate
from riido.experiments.run.gates import of_task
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
