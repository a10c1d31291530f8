"""`riido task exec`."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from riido import api
from tests.shell.helpers import long_sleep, owners, wait_for
from tests.support import ROOT, riido


@pytest.fixture
def start(twice, work):
    def started(script, **streams):
        argv = [sys.executable, "-m", "riido", "task", "exec", twice.folder, work, "--", "bash", "-c", script]
        return subprocess.Popen(argv, cwd=ROOT, **{"stdin": subprocess.DEVNULL, **streams})

    return started


def test_words_streams_and_the_exit_code_pass_through(twice, work):
    script = 'cat /dev/stdin; printf "[%s]" "$A" "$@" >/dev/stderr; exit 2'
    words = ["--env", "A=a=b", "--", "sh", "-c", script, "sh", "--", "", "--json", "-v"]
    done = riido("task", "exec", twice.folder, work, *words, stdin=b"in\n", expect=2)
    assert (done.stdout, done.stderr) == ("in\n", "[a=b][--][][--json][-v]")


def test_files_as_streams_keep_their_order_and_cannot_be_opened_again(start, tmp_path):
    given, log = tmp_path / "given", tmp_path / "log"
    given.write_text("in\n")
    with given.open() as stdin, log.open("w") as both:
        script = (
            "cat; for n in 1 2; do echo out$n; echo err$n >&2; done; test -p /dev/stdin -a -p /dev/stdout"
        )
        assert start(script, stdin=stdin, stdout=both, stderr=both).wait() == 0
    assert log.read_text().split() == ["in", "out1", "err1", "out2", "err2"]


def test_a_reader_that_leaves_ends_the_command(start):
    process = start("exec yes", stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"y\n"
    process.stdout.close()
    assert process.wait() == 128 + signal.SIGPIPE


def test_its_own_failures_have_codes_of_their_own(twice, work):
    def run(*words, expect):
        return riido("task", "exec", twice.folder, *words, expect=expect)

    assert "(wall_limit)" in run(work, "--timeout", "0.1", "--", "sleep", "60", expect=124).stderr
    assert "after --" in run(work, "go", "test", expect=125).stderr
    assert "unrecognized" in run(work, "--other", "--", "true", expect=125).stderr
    assert (
        json.loads(run(work / "a", "--json", "--", "true", expect=125).stdout)["error"]["code"] == "bad_path"
    )
    own = json.loads(run(work, "--json", "--", "sh", "-c", "echo hi; exit 125", expect=125).stdout)
    assert (own["ending"], own["exit_code"], own["stdout"]) == ("exited", 125, "hi\n")


def test_a_later_call_reuses_the_first_ones_work_only_while_that_holds(twice, work, tmp_path):
    task = shutil.copytree(twice.folder, tmp_path / "twice")

    def run(script, expect=0):
        return riido("task", "exec", "-v", task, work, "--", "sh", "-c", script, expect=expect).stderr

    assert "cache hit" in run("touch /tmp/note")
    assert "cache hit" not in run("test -e /tmp/note")
    profiled = riido("task", "exec", task, work, "--json", "--", "true", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "riido.sandbox" in profiled.stderr and "pydantic" not in profiled.stderr
    shutil.rmtree(work)
    api.checkout(twice, work)
    run("test ! -e /tmp/note")
    with (task / "task.toml").open("a") as definition:
        definition.write("unknown = 1\n")
    assert "unknown" in run("true", expect=125)


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_signal_ends_the_command_and_leaves_the_files_to_their_owner(start, work, sent, code):
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", "1234:1235", work], check=True)
    before = owners(work)
    script, is_running = long_sleep()
    process = start(script)
    wait_for(is_running)
    process.send_signal(sent)
    assert process.wait() == code
    wait_for(lambda: not is_running() and owners(work) == before)
    assert (work / "started").exists()
