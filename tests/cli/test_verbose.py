"""`-v` shows each command and each use of the cache, and no secret."""

import json
import os
import re
import subprocess
import sys

import pytest

from riido.cli.parser import riido_parser
from riido.core.system.command_log import shown
from tests.adopt import scripted
from tests.samples import RIGHT, SOURCE, double, make_task, patch
from tests.support import ROOT, commit, riido, write

SECRET = "dummy-7c1e9b40d5"


def endings(log):
    """Each program that ran, with how it ended."""
    return re.findall(r"(?m)^riido: \[\d+\] (\S+): (.+) after \d+\.\d{3} s$", log)


def test_a_verdict_shows_its_commands_and_the_cache(twice):
    unseen = patch({"twice.go": double(f"// {os.urandom(8).hex()}", result="3 * n")})
    quiet = riido("verify", twice.folder, "-", stdin=unseen, expect=1)
    done = riido("verify", twice.folder, "-", "-v", stdin=unseen, expect=1)
    assert (done.stdout, quiet.stderr) == (quiet.stdout, "")
    assert all(line.startswith("riido: ") for line in done.stderr.splitlines())
    ran = {("facts", "answered"), ("compile", "exit 0"), ("link", "exit 0"), ("twice.test", "exit 1")}
    assert ran <= set(endings(done.stderr))
    assert re.search(r"\[(\d+)\] sandbox: \S+/twice.test .*\nriido: \[\1\] twice.test: ", done.stderr)
    for use in "hit: tasks/", "hit: record of ", "hit: compiled file ", "miss: compiled file ":
        assert f"riido: cache {use}" in done.stderr


def test_a_compiler_that_refuses_and_a_limit_are_shown(twice):
    broken = riido("-v", "verify", twice.folder, "-", stdin=patch({"twice.go": double(result="m")}), expect=1)
    assert ("compile", "exit 2") in endings(broken.stderr)
    spinning = patch({"twice.go": double("for n != 0 {", "}")})
    done = riido("-v", "verify", twice.folder, "-", stdin=spinning, expect=1)
    assert ("twice.test", "cpu_limit") in endings(done.stderr)


def test_every_command_takes_it_before_or_after_its_name():
    for words in ["-v", "task", "list"], ["task", "--verbose", "list"], ["task", "list", "-v"]:
        assert riido_parser().parse_args(words).verbose
    parsers = [riido_parser()]
    parsers[0].configure_all()
    for parser in parsers:
        parsers += parser.children
        assert "-v, --verbose" in parser.format_help()


def test_the_other_entry_points_take_it(twice, tmp_path):
    def run(module, *args):
        argv = [sys.executable, "-c", f"from riido.cli.{module} import main; main()", "-v", *map(str, args)]
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        return subprocess.run(argv, cwd=tmp_path, env=environment, capture_output=True, text=True)

    commit(tmp_path, SOURCE | RIGHT)
    done = run("propertyaudit", "--stage", "prepare", "--source-commit", "HEAD", "--out", "out")
    assert ("git", "exit 0") in endings(done.stderr)
    done = run("taskverify", "--task", twice.folder, "--candidate-dir", tmp_path)
    assert json.loads(done.stdout)["status"] == "accepted"
    assert ("twice.test", "exit 0") in endings(done.stderr)


def test_a_log_that_cannot_be_written_changes_no_verdict(twice):
    argv = [sys.executable, "-m", "riido", "-v", "verify", twice.folder, "-"]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(argv, cwd=ROOT, input=patch(RIGHT), stdout=subprocess.PIPE, stderr=full)
    assert (done.returncode, done.stdout.split()[0]) == (0, b"accepted")


def test_a_name_cannot_steer_the_terminal_or_forge_a_line(tmp_path):
    repository = tmp_path / "\x1b[2J\nforged"
    commit(repository, {"a": "first"})
    write(repository, {"b": "second"})
    log = riido("freeze", "b", "-v", cwd=repository, expect=0).stderr
    assert "\\x1b[2J\\nforged" in log and "\x1b" not in log
    assert all(line.startswith("riido: ") for line in log.splitlines())


def test_a_sources_address_is_shown_without_its_credentials(tmp_path):
    head = commit(tmp_path / SECRET, SOURCE)
    origin = f'git = "file://user:{SECRET}@localhost{tmp_path / SECRET}"\ncommit = "{head}"'
    task = make_task(tmp_path / "twice", origin=origin)
    log = riido("task", "lock", task, "--runs", "2", "-v", expect=0).stderr
    assert f"fetch -q --depth=1 --no-tags -- file://localhost/... {head}" in log
    assert "riido: cache miss: repositories/" in log
    assert SECRET not in log


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("https://user:secret@example.com:8443/a.git", "https://example.com:8443/..."),
        ("https://secret@example.com", "https://example.com/..."),
        ("https://user:se@cret@example.com/a", "https://example.com/..."),
        ("https://user:12/secret@example.com/a", "https://..."),
        ("https://example.com/secret/a?token=secret#secret", "https://example.com/..."),
        ("https://example.com/a?token=se@cret", "https://..."),
        ("--proxy=http://a:secret@example.com,http://b:secret@example.org", "--proxy=http://..."),
        ("user:secret@example.com:a.git", "example.com:..."),
        ("example.com/library@v1.0.0", "example.com/library@v1.0.0"),
    ],
)
def test_an_address_is_cut_down_to_its_host(word, expected):
    assert shown(["git", word]) == f"git {expected}"


def test_adopt_shows_no_variable_no_argument_and_no_key(tmp_path):
    plan = f'- [ ] T1 One\n  verify: test "$TOKEN" = {SECRET}\n- [ ] T2 Two\n  verify: KEY={SECRET} false\n'
    commit(tmp_path / "project", {"PLAN.md": f"{plan}- [ ] T3 Three\n"})
    env = {"TOKEN": SECRET, "OPENAI_API_KEY": SECRET, "NO_PROXY": "127.0.0.1"}
    env["XDG_STATE_HOME"] = str(tmp_path / "state")
    with scripted.serving() as server:
        server.script = {"T3": [scripted.answer("todo")]}
        options = ["--verify-env", "TOKEN", *server.options(), "-v", "--json"]
        done = riido("adopt", "PLAN.md", *options, cwd=tmp_path / "project", env=env, expect=0)
    assert json.loads(done.stdout)["items"][2]["evidence"]["assessment"]
    assert "sandbox: verify: test ..." in done.stderr
    assert {("verify:", "exit 0"), ("verify:", "exit 1")} <= set(endings(done.stderr))
    assert SECRET not in done.stderr
    assert all(line.startswith("riido: ") for line in done.stderr.splitlines())
