"""The shell through the API."""

import asyncio
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from riido import api
from riido.core import cache
from riido.core.limits import MIB
from riido.shell import limits
from tests.builds.conftest import proxy  # noqa: F401
from tests.experiments.test_workspace import HELLO, task  # noqa: F401
from tests.samples import RIGHT
from tests.shell.helpers import long_sleep, owners, said, wait_for
from tests.support import ROOT, git, write


def compiled(shell, command):
    return re.findall(r"/compile .* -p (\S+)", said(shell, f"{command} 2>&1"))


def test_an_agent_edits_tests_and_is_accepted(twice, work, shell):
    assert compiled(shell, "go test -x") == ["main"]
    assert "(cached)" in said(shell, "go test . >/dev/null; go test .")
    said(shell, "sed -i 's/return n/return 2*n/' twice.go")
    assert said(shell, "gofmt -l .; gofmt -w .") == "twice.go\n"
    assert set(compiled(shell, "go test -x")) == {"example.com/twice", "main"}
    assert compiled(shell, "go test -x") == []
    assert "+\treturn 2 * n\n" in said(shell, "go vet; git diff")
    assert api.Verifier(twice).verify(work).status == "accepted"


def test_the_first_test_runs_vet_on_none_of_gos_library(shell):
    assert said(shell, "go test -x 2>&1; go vet -x 2>&1").count("/vet ") <= 2


def test_a_workspace_with_cgo_a_tag_and_a_new_dependency(task):  # noqa: F811
    with api.Shell(task) as shell:
        assert "--- PASS: TestTagged" in said(shell, "go test -v", cwd="app")
        write(shell.folder, HELLO)
        said(shell, "go get example.com/greeting && go vet", cwd="app")
        assert api.Verifier(task).verify(shell.folder).status == "accepted"
    assert not shell.folder.exists()


def test_it_shows_nothing_of_the_task_or_the_machine(twice, work, monkeypatch):
    assert api.Verifier(twice).verify(twice.reference).status == "accepted"
    monkeypatch.setenv("SOME_TOKEN", "private")
    with api.Shell(twice, work) as shell:
        for folder in twice.folder, cache.root(), os.path.expanduser("~"), ROOT / "recipes":
            assert shell.run(["test", "-e", str(folder)]).exit_code == 1
        assert "private" not in said(shell, "env")
        found = "grep -RlasE '{}' /workspace /gocache /gomod /riido /tmp /home || true"
        assert "/riido/warm/" in said(shell, found.format("TestZero"))
        assert said(shell, found.format("TestDouble|double_test")) == ""
        assert said(shell, "readlink /proc/self/ns/net") != os.readlink("/proc/self/ns/net") + "\n"


def test_another_tasks_compiled_code_is_not_lent(shell):
    with api.Shell("shlex-join") as other:
        assert other.run(["grep", "-Rqas", "example.com/twice", "/gocache", "/riido"]).exit_code == 1
    assert shell.run(["grep", "-Rqas", "google/shlex", "/gocache", "/riido"]).exit_code == 1


def test_a_private_folder_among_the_systems_is_covered(twice, work, shell, monkeypatch):
    assert said(shell, "ls /usr/include") != ""
    monkeypatch.setenv("RIIDO_CACHE", str(cache.root()))
    monkeypatch.setenv("HOME", "/usr/include")
    with api.Shell(twice, work) as covered:
        assert said(covered, "ls /usr/include") == ""


def test_what_commands_keep_reaches_no_other_checkout(twice, work, shell, tmp_path):
    notes = "/gocache/note /tmp/note ~/note"
    said(shell, f"touch {notes}")
    assert shell.run(["touch", "/riido/warm/note"]).exit_code == 1
    with api.Shell(twice, work) as again:
        said(again, f"ls {notes}")
    shutil.copytree(work, tmp_path / "copy")
    shutil.rmtree(work)
    shutil.copytree(tmp_path / "copy", work)
    with pytest.raises(api.Refusal, match="removed or replaced"):
        shell.run(["true"])
    for folder in work, tmp_path / "copy":
        with api.Shell(twice, folder) as other:
            assert said(other, f"ls {notes} || true") == ""


def test_its_git_settings_never_reach_the_host(twice, work, shell, tmp_path):
    before = (work / ".git/config").read_text()
    said(shell, f"git config core.fsmonitor 'touch {tmp_path}/ran'; mkdir .git/hooks")
    assert shell.run(["mv", ".git", "aside"]).exit_code == 1
    write(work, RIGHT)
    said(shell, "git commit -qam Double")
    assert said(shell, "git log --format=%s") == "Double\nBase\n"
    assert git(work, "diff", "--name-only") == "twice.go"
    assert api.Verifier(twice).verify(work).status == "accepted"
    assert (work / ".git/config").read_text() == before
    assert not (work / ".git/hooks").exists() and not (tmp_path / "ran").exists()


def test_streams_folder_and_variables(shell):
    said(shell, "mkdir inner")
    script = 'cat; pwd; echo "$A" "$1" >&2; exit 7'
    outcome = shell.run(["sh", "-c", script, "sh", "$A *"], stdin=b"\0\xff", cwd="inner", env={"A": "a b"})
    assert outcome[:5] == ("exited", 7, b"\0\xff/workspace/inner\n", b"a b $A *\n", False)
    long = shell.run(["seq", "100000"], output_bytes=100)
    assert long.truncated and long.stdout.startswith(b"1\n") and long.stdout.endswith(b"\n100000\n")


def test_what_cannot_start_is_the_commands_failure(shell):
    assert shell.run(["no-such-program"]).exit_code == 127
    assert shell.run(["./go.mod"]).exit_code == 126
    assert shell.run(["true"], cwd="missing").exit_code == 126
    assert shell.run(["sh", "-c", "kill -9 0"])[:2] == ("exited", 137)
    said(shell, "chmod 0 /workspace/.git /tmp /workspace")
    assert "go.mod" in said(shell, "ls")


@pytest.mark.parametrize(
    ("argv", "options"),
    [
        ([], {}),
        (["echo", "a\0b"], {}),
        (["echo", "\ud800"], {}),
        (["echo", "a" * (limits.WORD.most + 1)], {}),
        (["echo"] * (limits.ARGUMENTS.most + 1), {}),
        (["true"], {"env": {"A": "a\0--bind"}}),
        (["true"], {"env": {"A=B": ""}}),
        (["true"], {"timeout": float("nan")}),
        (["true"], {"timeout": float("inf")}),
    ],
    ids=range(9),
)
def test_a_bad_command_is_refused(shell, argv, options):
    with pytest.raises(api.Refusal):
        shell.run(argv, **options)


def test_the_largest_command_runs(shell):
    argv = ["true", "a" * limits.WORD.most, *["b" * 250] * (limits.ARGUMENTS.most - 2)]
    assert shell.run(argv, env={f"A{n}": "" for n in range(limits.VARIABLES.most)}).exit_code == 0


def test_the_time_limit_ends_every_process(shell):
    script, is_running = long_sleep()
    outcome = shell.run(["bash", "-c", f"echo begun; ({script}) & wait"], timeout=0.5)
    assert (outcome.ending, outcome.exit_code) == ("wall_limit", None)
    assert not is_running()


def test_the_limit_on_disk_ends_a_command_that_goes_on_writing(shell, monkeypatch):
    monkeypatch.setattr(limits, "DISK", limits.DISK._replace(most=MIB))
    assert shell.run(["sleep", "0.8"]).exit_code == 0
    script = "while sleep 0.05; do head -c 99999 /dev/zero >> /tmp/big; done"
    assert shell.run(["bash", "-c", script], timeout=60).ending == "scratch_limit"


def test_cancelling_ends_the_command(shell, work):
    script, is_running = long_sleep()

    async def cancel():
        running = asyncio.create_task(shell.run_async(["bash", "-c", script]))
        await asyncio.to_thread(wait_for, is_running)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        assert not is_running()
        return await shell.run_async(["cat"], stdin="é")

    assert asyncio.run(cancel()).stdout.decode() == "é"


def test_two_commands_share_a_checkout_and_closing_ends_them(twice, work, shell):
    before = owners(work)
    script, is_running = long_sleep()
    waiting = f"touch first; until test -e second; do sleep 0.02; done; touch later; {script}"
    with ThreadPoolExecutor() as threads:
        first = threads.submit(shell.run, ["bash", "-ec", waiting])
        wait_for((work / "first").exists)
        with api.Shell(twice, work) as other:
            said(other, "mkdir -p a/b; ln -s /usr a/link")
        write(work, {"second": ""})
        wait_for(is_running)
        said(shell, "echo more >> second")
        shell.close()
        assert first.result().ending == "killed"
    assert owners(work) == before
    with pytest.raises(api.Refusal, match="is closed"):
        shell.run(["true"])


def test_closing_gives_back_every_descriptor(twice, work, shell):
    said(shell, "true")
    before = len(os.listdir("/proc/self/fd"))
    for folder in work, None:
        with api.Shell(twice, folder) as other:
            said(other, "true")
    assert len(os.listdir("/proc/self/fd")) <= before


def test_a_wrong_folder_is_refused(twice, work, tmp_path):
    api.checkout(api.load_task("shlex-join"), tmp_path / "other")
    (tmp_path / "home").symlink_to(os.path.expanduser("~"))
    shutil.copytree(twice.folder, work / "inner")
    wrong = {
        tmp_path / "missing": "is not a folder",
        work / "go.mod": "is not a folder",
        tmp_path: "has no .git",
        tmp_path / "other": "is not a checkout of twice",
        tmp_path / "home": "is your home|holds",
        "/": "holds",
        cache.root(): "is riido's cache",
        twice.folder.parent: "holds the task",
        twice.folder / "contract": "lies inside",
    }
    for folder, why in wrong.items():
        with pytest.raises(api.Refusal, match=why):
            api.Shell(twice, folder)
    with pytest.raises(api.Refusal, match="holds the task"):
        api.Shell(work / "inner", work)
    assert not (tmp_path / "other/.git/riido").exists()


def test_the_manuals_example():
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/shell.md").read_text(), re.DOTALL)[1]
    exec(example, names := {})
    assert (names["outcome"].exit_code, names["verdict"].reason) == (0, "no_change")
