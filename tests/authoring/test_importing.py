import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.authoring.importers import dataset_file, rows
from riido.core import cache, files
from riido.core.errors import Refusal
from riido.golang.toolchain import releases
from riido.patch import diffs
from riido.task.loading import load
from riido.verify.verifier import Verifier
from tests.authoring.samples import BASE, CLAMP, GO, GO_MOD, SOLUTION, by_item, encoded, go_test, json_lines
from tests.support import commit, riido, riido_json, write

FIX, TESTS = (diffs.diff({}, encoded({name: text})).decode() for name, text in SOLUTION.items())
ROW = {
    "instance_id": "acme__stats-1",
    "repo": "acme/stats",
    "base_commit": "0" * 40,
    "patch": FIX,
    "test_patch": TESTS,
    "problem_statement": "Values\u2028cannot be capped.\r\n",
    "hints_text": "Use a helper.",
    "FAIL_TO_PASS": '["TestClamp"]',
    "PASS_TO_PASS": ["TestSum", "TestOther"],
}


def test_each_row_becomes_a_locked_task_or_a_reason(tmp_path):
    others = {
        "other/a_test.go": go_test("Other", "false"),
        "other/namesake_test.go": go_test("Clamp", "true"),
    }
    base = commit(tmp_path / "clones/acme/stats", BASE | others)
    row = ROW | {"base_commit": base}
    multi = {"org": "acme", "repo": "stats", "number": 2, "base": {"sha": base}, "fix_patch": FIX}
    multi |= {"test_patch": TESTS, "resolved_issues": [{"title": "No cap", "body": None}]}
    multi |= {"n2p_tests": {"TestClamp": {"run": "NONE"}}, "body": "This adds a helper."}
    faulty = {
        "not_go": {"patch": diffs.diff({}, {"a.py": b"pass\n"}).decode()},
        "patch_does_not_apply": {"patch": diffs.diff({"sum.go": b"no\n"}, {"sum.go": b"such\n"}).decode()},
        "unknown_commit": {"base_commit": "1" * 40},
        "required_test_missing": {"FAIL_TO_PASS": ["TestAbsent"]},
        "source_unavailable": {"repo": "acme/absent"},
        "invalid_file": {"patch": None},
    }
    lines = [row, multi, row, row | {"instance_id": "../out"}]
    lines += [row | change | {"instance_id": reason} for reason, change in faulty.items()]
    write(tmp_path, {"rows.jsonl": json_lines(lines) + "{broken\n"})
    command = ("task", "import", "rows.jsonl", "--repositories", "clones", "--out", "tasks", "--runs", 1)
    command += ("--go", GO)
    outcomes = by_item(riido_json(*command, cwd=tmp_path, expect=3))
    assert {item: outcome["reason"] for item, outcome in outcomes.items()} == {
        "acme__stats-1": "kept",
        "acme__stats-2": "kept",
        "rows.jsonl, line 3": "duplicate_id",
        "rows.jsonl, line 4": "invalid_file",
        "rows.jsonl, line 11": "invalid_file",
        **{reason: reason for reason in faulty},
    }
    assert "instance_id" in outcomes["rows.jsonl, line 4"]["detail"]
    assert "`patch`" in outcomes["invalid_file"]["detail"]
    # A row that was mended is tried again.
    write(tmp_path, {"rows.jsonl": json_lines([row | {"instance_id": "unknown_commit"}])})
    assert riido_json(*command, cwd=tmp_path, expect=0)["kept"] == 1
    first, second = load(tmp_path / "tasks/acme__stats-1"), load(tmp_path / "tasks/acme__stats-2")
    assert first.prompt.decode().startswith("Values\u2028cannot be capped.\n")
    assert second.prompt.startswith(b"No cap\n")
    assert b"helper" not in first.prompt + second.prompt
    assert first.lock.required_tests["example.com/stats/other"] == ["TestOther"]
    assert first.lock.excluded_tests == {"example.com/stats/other": ["TestClamp"]}
    unformatted = diffs.diff({}, encoded({"any/new.go": "package any\n", "b.go": CLAMP.replace("\t", " ")}))
    assert Verifier(first).verify(unformatted).status == "accepted"


@pytest.mark.parametrize(
    "text",
    [
        json_lines([ROW]),
        "\ufeff\r\n" + json_lines([ROW]).replace("\n", "\r\n\r\n"),
        json.dumps([ROW]),
        json.dumps([ROW], indent=2),
        json.dumps(ROW, indent=2).replace("\n", "\r\n"),
        json.dumps({ROW["instance_id"]: ROW}),
    ],
    ids=["lines", "windows", "array", "indented", "one", "keyed"],
)
def test_rows_are_read_however_they_were_saved(tmp_path, text):
    assert [value for _, value in dataset_file.read(write(tmp_path, {"rows": text}) / "rows")] == [ROW]


_JSON = st.recursive(
    st.none() | st.integers() | st.text(), lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=4
)


@given(st.dictionaries(st.sampled_from([*ROW, "fix_patch"]), _JSON, max_size=2), st.binary(max_size=20))
def test_any_row_is_read_or_refused(tmp_path_factory, changes, noise):
    path = tmp_path_factory.getbasetemp() / "fuzzed.jsonl"
    path.write_bytes(json.dumps(ROW | changes).encode() + b"\n" + noise)
    for place, value in dataset_file.read(path):
        with suppress(Refusal):
            row = rows.parse(value, place)
            assert all(
                isinstance(text, str)
                for text in (row.patch, row.statement, *row.fail_to_pass, *row.pass_to_pass)
            )


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"patch": None}, "`patch`"),
        ({"FAIL_TO_PASS": "TestClamp"}, "`FAIL_TO_PASS`"),
        ({"PASS_TO_PASS": ["TestSum", 1]}, "`PASS_TO_PASS[1]`"),
        ({"fix_patch": ""}, "`org` is missing"),
    ],
)
def test_a_bad_row_is_refused_by_its_key(change, said):
    with pytest.raises(Refusal) as refused:
        rows.parse(ROW | change, "the row")
    assert said in refused.value.message


@pytest.mark.parametrize(
    ("unread", "is_json"),
    [("[" * 300 + "]" * 300, True), ("NaN", False), ("1e999", False), ('"\\ud800"', False)],
    ids=["deep", "nan", "infinite", "surrogate"],
)
def test_a_key_that_is_never_read_may_hold_any_json(tmp_path, unread, is_json):
    line = json.dumps(ROW).removesuffix("}") + f', "unread": {unread}}}'
    [(_, value)] = dataset_file.read(write(tmp_path, {"rows": line}) / "rows")
    assert isinstance(value, dict if is_json else Refusal)


def test_without_clones_a_row_is_fetched_from_its_repository(tmp_path):
    # No clone that another test has named holds this commit.
    base = commit(tmp_path / "hosted/acme/stats", BASE, "Hosted")
    # Git's own setting turns the address into a folder here, and forbids all else.
    settings = f'[url "file://{tmp_path}/hosted/"]\ninsteadOf = https://github.com/\n'
    settings += '[protocol "https"]\nallow = never\n'
    write(tmp_path, {".gitconfig": settings, "rows.json": json.dumps([ROW | {"base_commit": base}])})
    env = {"HOME": str(tmp_path), "RIIDO_CACHE": str(cache.root())}
    env["RIIDO_GOROOTS"] = str(releases.find().root)
    riido("task", "import", "rows.json", "--out", "tasks", "--runs", 1, cwd=tmp_path, env=env, expect=0)
    source = load(tmp_path / "tasks/acme__stats-1").definition.source
    assert (source.git, source.commit) == ("https://github.com/acme/stats", base)


def exercise(**changes):
    named = {"solution": ["clamp.go"], "test": ["clamp_test.go"], "example": [".meta/example.go"]}
    return {
        ".meta/config.json": json.dumps({"files": named, "authors": ["sample"]}),
        ".meta/example.go": CLAMP,
        ".docs/instructions.md": "Cap a value.\r\n",
        ".docs/hints.md": "Use a helper.\n",
        "go.mod": GO_MOD,
        "clamp.go": "package stats\n",
        "clamp_test.go": SOLUTION["clamp_test.go"],
    } | {f"{name}.go": text for name, text in changes.items()}


def test_exercises_import_and_those_that_are_no_task_are_named(tmp_path):
    write(tmp_path / "track/go/clamp", exercise(bonus_test="//go:build bonus\n\n" + go_test("Bonus", "true")))
    write(tmp_path / "track/go/solved", exercise(clamp=CLAMP + "\n// Tidy this.\n"))
    write(tmp_path / "track/go/untested", exercise(clamp_test="package stats\n"))
    write(tmp_path / "track/python/clamp", {".meta/config.json": "{}"})
    shown = riido("task", "import", "track", "--out", "tasks", "--runs", 1, cwd=tmp_path, expect=0).stdout
    named = [line.split()[:3] for line in shown.splitlines()[1:3]]
    assert named == [["solved", "dropped", "source_passes"], ["untested", "dropped", "no_tests"]]
    task = load(tmp_path / "tasks/clamp")
    assert sorted(files.read_tree(task.folder / "source")) == ["clamp.go", "go.mod"]
    assert task.prompt.startswith(b"Cap a value.\n\n")
    assert task.definition.origin["authors"] == "sample"
    assert Verifier(task).verify(task.reference).status == "accepted"


def test_a_function_that_the_example_borrows_from_a_test_moves_to_the_source(tmp_path):
    example, _, least = CLAMP.partition("\nfunc least")
    test = SOLUTION["clamp_test.go"].replace('"testing"', '"testing"\nimport order "cmp"')
    test += f"\nfunc least{least.replace('a < b', 'less(a, b)')}"
    test += "\nfunc less(a, b int) bool { return order.Less(a, b) }\n"
    write(tmp_path / "clamp", exercise(clamp_test=test) | {".meta/example.go": example})
    riido("task", "import", "clamp", "--out", "tasks", "--runs", 1, cwd=tmp_path, expect=0)
    solved = write(
        tmp_path / "solved", files.read_tree(tmp_path / "tasks/clamp/source") | {"clamp.go": example}
    )
    assert Verifier(tmp_path / "tasks/clamp").verify(solved).status == "accepted"
