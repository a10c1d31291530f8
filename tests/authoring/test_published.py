"""A benchmark's rows, imported as they were published."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow
import pytest
from pyarrow import parquet

from riido.core import files
from riido.patch import diffs
from riido.task import sources
from riido.task.loading import load
from riido.verify.verifier import Verifier
from tests.authoring.samples import BASE, GO, SUM, by_item, encoded, go_test, json_lines
from tests.support import commit, riido, riido_json, write

READ = (
    '\nimport "os"\n\nfunc read(name string) string { text, _ := os.ReadFile(name); return string(text) }\n'
)
GREET = 'package stats\n\nimport _ "embed"\n\n//go:embed greeting.txt\nvar Greeting string\n'
BEFORE = BASE | {
    "README.md": "Sums.\n",
    "greet.go": GREET,
    "greeting.txt": "helo",
    "fixtures/want.txt": "helo",
    "unlisted_test.go": go_test("Unlisted", 'panic("it must not run"); true'),
    "lost_test.go": go_test("Lost", "true"),
    "other/namesake_test.go": go_test("Greet", "true"),
}
FIX = {"README.md": "Sums and greets.\n", "greeting.txt": "hello", "fixtures/want.txt": "hello"}
TESTS = {
    "greet_test.go": go_test(
        "Greet", 'len(Greeting) != 5 || read("fixtures/want.txt") != Greeting', header=READ
    ),
    "other/unrun_test.go": go_test("Unrun", "undeclared"),
}
STATEMENT = "The greeting is misspelt.\r\n\r\n  No newline follows. "


def patch(changes, before=BEFORE):
    return diffs.diff(encoded(before), encoded(before | changes)).decode()


def row_at(base, tests=TESTS):
    return {
        "instance_id": "acme__stats-1",
        "repo": "acme/stats",
        "base_commit": base,
        "patch": patch(FIX),
        "test_patch": patch(tests),
        "problem_statement": STATEMENT,
        "FAIL_TO_PASS": ["TestGreet"],
        "PASS_TO_PASS": ["TestSum", "TestLost"],
        "eval_script": "cd /testbed\n(go test -v . -run 'Greet|Sum|Lost') | cat\n",
    }


def command(dataset, *options):
    return (
        "task",
        "import",
        dataset,
        "--repositories",
        "clones",
        "--out",
        "tasks",
        "--go",
        GO,
        "--runs",
        1,
        *options,
    )


class Imported(NamedTuple):
    folder: Path
    shown: str


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    base = commit(folder / "clones/acme/stats", BEFORE)
    row = row_at(base)
    in_python = {"repo": "acme/absent", "patch": patch({"a.py": "pass\n"}), "test_patch": ""}
    smith = {
        "instance_id": f"acme__stats.{base[:8]}.func_pm_flip__x1",
        "repo": f"swesmith/acme__stats.{base[:8]}",
        "patch": patch({"sum.go": SUM.replace("+= value", "-= value\r")}),
        "problem_statement": "Sums are negative.",
        "FAIL_TO_PASS": ["example.com/stats::TestSum"],
    }
    rows = [row, smith, *(row | in_python | {"instance_id": f"python-{number}"} for number in range(3))]
    parquet.write_table(pyarrow.Table.from_pylist(rows), folder / "test.parquet", row_group_size=2)
    return Imported(folder, riido(*command("test.parquet", "--as-published"), cwd=folder, expect=0).stdout)


def test_the_task_has_the_rows_prompt_and_only_its_tests(imported):
    task = load(imported.folder / "tasks/acme__stats-1")
    assert task.prompt == STATEMENT.encode()
    assert (task.definition.run, task.definition.packages) == ("required", ["."])
    assert task.lock.required_tests == {"example.com/stats": ["TestGreet", "TestSum"]}
    assert "example.com/stats TestLost (fails)" in imported.shown


def test_rows_in_other_languages_are_counted_and_not_listed(imported):
    assert "3 rows passed over" in imported.shown
    assert "python-" not in imported.shown


def test_a_candidate_may_change_any_file(imported):
    verifier = Verifier(imported.folder / "tasks/acme__stats-1")
    tidied = FIX | {"go.mod": BASE["go.mod"] + "\n// Tidy.\n", "grammar.y": "%%\n"}
    assert verifier.verify(patch(tidied).encode()).status == "accepted"
    assert verifier.verify(patch({"README.md": "Greets.\n"}).encode()).status == "rejected"


def test_a_row_that_puts_a_bug_in_is_solved_by_taking_it_out(imported):
    [folder] = imported.folder.glob("tasks/*flip*")
    task = load(folder)
    broken = sources.base_tree(task)
    assert b"-= value\r\n" in broken["sum.go"]
    assert "total" not in str(task.spec())
    assert Verifier(task).verify(diffs.diff(broken, encoded(BEFORE))).status == "accepted"


def test_a_task_names_the_public_address_and_is_read_from_a_mirror(imported, tmp_path):
    task = imported.folder / "tasks/acme__stats-1"
    assert load(task).definition.source.git == "https://github.com/acme/stats"
    assert not any(b"clones" in content for content in files.read_tree(task).values())
    # Git's own setting forbids any fetch.
    write(tmp_path, {".gitconfig": "[protocol]\nallow = never\n"})
    new_cache = {"HOME": str(tmp_path), "RIIDO_CACHE": str(tmp_path / "cache")}
    riido("task", "checkout", task, tmp_path / "noted", env=new_cache, expect=0)
    elsewhere = new_cache | {"XDG_STATE_HOME": str(tmp_path / "state")}
    named = elsewhere | {"RIIDO_MIRRORS": str(imported.folder / "clones")}
    riido("task", "checkout", task, tmp_path / "named", env=named, expect=0)
    assert not (tmp_path / "cache/repositories").exists()
    assert "RIIDO_MIRRORS" in riido("task", "checkout", task, tmp_path / "no", env=elsewhere, expect=3).stderr


def test_one_folder_does_not_mix_the_two_kinds_of_import(imported):
    assert "import_mixed" in riido(*command("test.parquet"), cwd=imported.folder, expect=2).stderr


def _processes_with(variable):
    found = []
    for process in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if variable.encode() in Path("/proc", process, "environ").read_bytes():
                found.append(process)
    return found


def test_a_slow_row_says_what_it_is_doing_and_is_stopped(tmp_path):
    sleeps = go_test("Greet", "time.Sleep(time.Hour); true", header='import "time"\n')
    row = row_at(commit(tmp_path / "clones/acme/stats", BEFORE), {"greet_test.go": sleeps})
    write(tmp_path, {"rows.jsonl": json_lines([row])})

    def attempt(seconds):
        return command("rows.jsonl", "--as-published", "--time-limit", seconds)

    def detail_after(seconds):
        outcome = by_item(riido_json(*attempt(seconds), cwd=tmp_path, expect=3))["acme__stats-1"]
        assert (outcome["status"], outcome["reason"]) == ("unknown", "time_limit")
        return outcome["detail"]

    assert "of 0.01 s" in detail_after(0.01)
    mark = f"row-{time.time_ns()}"
    said = riido(*attempt(6), cwd=tmp_path, env={"MARK": mark}, expect=3).stderr
    assert said.startswith("acme__stats-1: ")
    assert " s so far)" in said
    assert _processes_with(mark) == []
    assert os.listdir(tmp_path / "tasks") == ["outcomes.jsonl"]
    # Only a higher limit has it tried again.
    assert "of 6 s" in detail_after(1)
