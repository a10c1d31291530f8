"""The command line: results, exit codes, and errors that name their cause."""

import json
import os
import shutil
import subprocess
import sys

import jsonschema
import pytest

from riido.cli.commands.schema import FORMATS
from riido.cli.parser import riido_parser
from riido.cli.table import COMMANDS
from riido.core.records import json_schema
from tests.samples import RIGHT, WRONG, double, patch
from tests.support import ROOT, riido, riido_json, write


def taskverify(*args):
    code = "from riido.cli.taskverify import main; main()"
    done = subprocess.run([sys.executable, "-c", code, *map(str, args)], cwd=ROOT, capture_output=True)
    return done.returncode, json.loads(done.stdout)


def test_verify_reads_standard_input_and_shows_the_failure(twice):
    assert (
        riido("verify", twice.folder, "-", stdin=patch(RIGHT), expect=0).stdout
        == "accepted  twice  tests_passed  2 passes\n"
    )
    shown = riido("verify", twice.folder, "-", stdin=patch(WRONG), expect=1).stdout
    assert shown.startswith(
        "rejected  twice  tests_failed\n  passed 0 of 1 tests to fix, and 1 of 1 to keep\n"
        "  example.com/twice TestDouble: failed\n    double_test.go:"
    )


def test_a_candidates_text_cannot_steer_the_terminal(twice):
    edits = {"twice.go": double('panic("\\x1b[2J")'), "-\x1b]0;title\x07.txt": "x"}
    shown = riido("verify", twice.folder, "-", stdin=patch(edits), expect=1).stdout
    assert "\x1b" not in shown and "panic: \\x1b[2J" in shown and "-\\x1b]0;title" in shown


def test_without_a_sandbox_the_verdict_is_unknown_with_the_remedy(twice):
    verdict = riido_json("verify", twice.folder, "-", stdin=patch(RIGHT), env={"PATH": "/none"}, expect=3)
    assert (verdict["reason"], verdict["cause"]) == ("no_sandbox", "environment")
    assert "apt-get install bubblewrap" in verdict["diagnostics"][0]["message"]


def test_doctor_names_the_remedy_where_namespaces_are_forbidden():
    assert riido_json("doctor", expect=0)["ok"]
    # Inside such a sandbox the kernel refuses new user namespaces, as a locked-down host does.
    forbidding = ["bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]
    done = subprocess.run(
        [*forbidding, sys.executable, "-m", "riido", "doctor"], cwd=ROOT, capture_output=True
    )
    assert done.returncode == 3 and b"failed sandbox" in done.stdout and b"user namespaces" in done.stdout


@pytest.mark.slow
def test_another_release_is_tried_only_when_asked_and_is_recorded(twice):
    root = subprocess.run(
        ["go", "env", "GOROOT", "GOVERSION"],
        env=os.environ | {"GOTOOLCHAIN": "local"},
        cwd="/",
        capture_output=True,
        text=True,
    )
    folder, release = root.stdout.split()
    if release == "go1.27.1":
        folder, release = "", "go1.27.3"
    verdict = riido_json(
        "verify",
        twice.folder,
        "-",
        "--go",
        release,
        stdin=patch(RIGHT),
        env={"RIIDO_GOROOTS": folder},
        expect=0,
    )
    assert (verdict["toolchain"], verdict["locked_toolchain"]) == (
        release,
        None if release == "go1.27.3" else "go1.27.3",
    )


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda task: (task / "task.lock.json").unlink(), "task_not_locked"),
        (lambda task: write(task, {"task.lock.json": "{"}), "invalid_file"),
        (lambda task: write(task, {"task.toml": "id = "}), "invalid_file"),
        (lambda task: write(task, {"task.toml": b"\xff"}), "not_utf8"),
        (lambda task: (task / "prompt.md").unlink(), "unreadable"),
        (lambda task: shutil.rmtree(task / "source"), "bad_path"),
        (lambda task: shutil.rmtree(task), "unknown_task"),
        (lambda task: (task.parent / "my.patch").unlink(), "bad_path"),
        (lambda task: os.truncate(task.parent / "my.patch", 1 << 40), "limit_exceeded"),
    ],
)
def test_bad_input_exits_2_with_a_code(twice, tmp_path, spoil, code):
    task = shutil.copytree(twice.folder, write(tmp_path, {"my.patch": ""}) / "tâche un")
    spoil(task)
    assert riido_json("verify", task, tmp_path / "my.patch", expect=2)["error"]["code"] == code


@pytest.mark.parametrize("words", [["replay", ""], ["adopt", "PLAN.md", "--issues="]])
def test_an_empty_argument_is_refused(words):
    assert "is a variable unset?" in riido(*words, expect=2).stderr


def test_a_full_standard_output_is_the_machines_fault():
    with open("/dev/full", "wb") as full:
        argv = [sys.executable, "-m", "riido", "task", "list", "--json"]
        done = subprocess.run(argv, cwd=ROOT, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, b"disk_full" in done.stderr, b"Exception" in done.stderr) == (3, True, False)


def test_spec_checkout_and_taskverify(twice, tmp_path):
    assert riido("task", "spec", twice.folder).stdout.encode() == twice.prompt
    assert taskverify("--task", twice.folder, "--spec")[1]["prompt"].encode() == twice.prompt
    for name in "base", "work":
        riido("task", "checkout", twice.folder, tmp_path / name, expect=0)
    riido("task", "checkout", twice.folder, write(tmp_path / "work", RIGHT), expect=2)
    given = ("--task", twice.folder, "--candidate-dir", tmp_path / "work", "--timeout", "45s", "--base-dir")
    code, verdict = taskverify(*given, tmp_path / "base")
    assert (code, verdict["status"]) == (0, "accepted")
    assert taskverify(*given, tmp_path / "work")[1]["error"]["code"] == "base_mismatch"
    jsonschema.validate(verdict, riido_json("schema", "verdict"))


def test_every_format_has_a_valid_schema():
    for kind in FORMATS.values():
        jsonschema.Draft202012Validator.check_schema(json_schema(kind))
    assert riido_json("schema")["formats"] == list(FORMATS)


def test_every_command_has_an_example_in_its_help():
    parsers = [riido_parser()]
    parsers[0].configure_all()
    for parser in parsers:
        parsers += parser.children
    assert len(parsers) > len(COMMANDS)
    assert [parser.prog for parser in parsers if "example" not in parser.format_help()] == []


def modules_loaded_by(*words):
    code = "import atexit, sys\nfrom riido.cli.main import main\n"
    code += "atexit.register(lambda: print(*sys.modules, file=sys.stderr))\nmain()"
    done = subprocess.run([sys.executable, "-c", code, *words], cwd=ROOT, capture_output=True, text=True)
    return set(done.stderr.split())


@pytest.mark.parametrize("words", [[], ["task"], ["audit"], ["experiment"]])
def test_the_help_of_a_list_of_commands_loads_none_of_them(words):
    loaded = modules_loaded_by(*words, "--help")
    assert "riido.cli.table" in loaded
    assert not loaded & {"riido.core", "pydantic", "logging"}


def test_verify_loads_no_other_command_and_no_slow_library():
    loaded = modules_loaded_by("verify", "no-such-task", "-")
    assert {name for name in loaded if "riido.cli.commands." in name} == {"riido.cli.commands.verify"}
    assert not loaded & {"riido.batch", "riido.authoring", "jinja2", "rich", "shtab"}


def test_no_command_needs_an_extra_to_load():
    loaded = modules_loaded_by("completion", "bash")
    assert "riido.cli.commands.adopt" in loaded
    assert not loaded & {"distributed", "pydantic_ai"}


def test_bash_completes_commands():
    script = riido("completion", "bash").stdout
    script += "\nCOMP_WORDS=(riido task ch); COMP_CWORD=2; _shtab_riido; echo ${COMPREPLY[@]}"
    assert sorted(subprocess.run(["bash"], input=script.encode(), capture_output=True).stdout.split()) == [
        b"check",
        b"checkout",
    ]
