"""What is read from a row, before any clone is needed."""

import datetime
import json

import pyarrow
import pytest
from pyarrow import parquet

from riido.authoring.importers import commands, dataset_file, language, listed_tests, rows
from riido.authoring.importers.rows import Revision
from riido.core.errors import Refusal
from tests.authoring.samples import GO_MOD, encoded, go_test
from tests.support import riido, write


def adding(*names):
    return "".join(f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+text\n" for name in names)


BARE = {"repo": "acme/stats", "patch": adding("a.go"), "problem_statement": "It fails."}
ROW = BARE | {"base_commit": "0" * 40, "test_patch": adding("a_test.go")}


def test_a_pro_row_has_python_lists_and_a_prompt_of_three_parts():
    lists = {"fail_to_pass": """['TestA', "TestB/it's"]""", "pass_to_pass": '["TestC"]'}
    row = rows.parse(ROW | lists | {"requirements": "- Mend it.", "interface": "None."}, "the row")
    assert (row.fail_to_pass, row.pass_to_pass) == (["TestA", "TestB/it's"], ["TestC"])
    assert row.statement == "It fails.\n\nRequirements:\n- Mend it.\n\nNew interfaces introduced:\nNone."


@pytest.mark.parametrize("stored", [dict, json.dumps])
@pytest.mark.parametrize(
    "command", ['cd api && go test -tags "a b" ./...', ["cd api", "go test -tags=a,b ./..."]]
)
def test_a_rebench_row_has_its_command_in_the_install_config(stored, command):
    config = stored({"test_cmd": command, "install": ["go test -tags tool ./tools"]})
    assert rows.parse(ROW | {"install_config": config}, "the row").commands == (("a", "b"), ("api/...",))


def test_a_smith_row_names_a_copy_of_a_repository_at_a_commit():
    row = rows.parse(BARE | {"repo": "swesmith/go-acme__stats.js.1a2b3c4d"}, "the row")
    assert row.patch_adds_bug
    assert row.revisions == [
        Revision("swesmith/go-acme__stats.js.1a2b3c4d", None),
        Revision("go-acme/stats.js", "1a2b3c4d"),
    ]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"Fail2Pass": ["TestA"]}, "`Fail2Pass`"),
        ({"expected_tests": ["TestA"]}, "`expected_tests`"),
        ({"setup_patch": adding("b.go")}, "`setup_patch`"),
        ({"FAIL_TO_PASS": ["TestA"], "fail_to_pass": ["TestB"]}, "different tests"),
        ({"fail_to_pass": "[open('x')]"}, "`fail_to_pass`"),
        ({"requirements": ["a"]}, "`requirements`"),
        ({"install_config": "{broken"}, "`install_config`"),
        (
            {"test_patch": "", "before_repo_set_cmd": "git checkout 1a2b -- a_test.go"},
            "`before_repo_set_cmd`",
        ),
        ({"image_name": "swesmith.x86_64.stats", "base_commit": None}, "names a commit"),
    ],
)
def test_a_row_that_is_not_understood_is_refused_by_the_key(change, said):
    with pytest.raises(Refusal) as refused:
        rows.parse(ROW | change, "the row")
    assert said in refused.value.message


def test_any_other_unknown_key_is_named():
    assert rows.unknown_keys(ROW | {"stars": 3, "empty": "", "hints_text": "Look."}) == ["stars"]


@pytest.mark.parametrize(
    ("fixed", "tested", "more", "is_go"),
    [
        ("a.go", "a_test.go", {"language": "rust"}, False),
        ("a.js", "", {"repo_language": "Go"}, True),
        ("a.js", "a_test.go", {}, True),
        ("a.rs", "syntax/sample.go", {}, False),
        ("A.java", "TestA.java", {"FAIL_TO_PASS": ["TestA"]}, False),
        ("a.html", "a.txt", {"FAIL_TO_PASS": '["TestA/b"]'}, True),
        ("a.html", "a.txt", {"FAIL_TO_PASS": ["test_a.py::test_b"]}, False),
    ],
)
def test_the_language_is_told_from_the_row(fixed, tested, more, is_go):
    row = {"patch": adding(fixed), "test_patch": adding(*tested.split()), **more}
    assert (language.why_not_go(row) is None) == is_go


@pytest.mark.parametrize(
    ("script", "patterns"),
    [
        ('cd /testbed\n(go test -v ./a ./b/... -run "^(TestA|TestB)") | cat', ("a", "b/...")),
        ("go test . -run . -coverpkg ./... 2>&1", (".",)),
        ("cd /repo/api; CGO_ENABLED=0 gotestsum -- \\\n ./v2", ("api/v2",)),
        ("go test $(go list ./a | grep -v b)", ("...",)),
        ("git apply - <<'END'\n go test ./in/the/patch\nEND\ngo test ./a", ("a",)),
        ("make test", ()),
    ],
)
def test_a_command_names_the_packages_that_it_runs(script, patterns):
    assert commands.read([script]).patterns == patterns


@pytest.mark.parametrize(
    ("listed", "script", "entry", "folders"),
    [
        ("TestNew", "go test ./b/...", "TestNew", ["b", "b/c"]),
        ("TestNew/::1", "go test ./...", "TestNew/::1", ["a"]),
        ("example.com/stats/b::TestNew/a::b", "", "example.com/stats/b TestNew/a::b", ["b"]),
        ("./b/c::TestNew", "", "example.com/stats/b/c TestNew", ["b/c"]),
        ("example.com/stats/d::TestNew", "", "example.com/stats/d TestNew", []),
    ],
)
def test_of_namesakes_the_one_that_the_row_means_is_found(toolchain, listed, script, entry, folders):
    tree = {f"{folder}/new_test.go": go_test("New") for folder in ("a", "b", "b/c")} | {"go.mod": GO_MOD}
    finder = listed_tests.TestFinder(toolchain, encoded(tree), ["a/new_test.go"], commands.read([script]), "")
    assert finder.find(listed, is_fail_to_pass=True) == (entry, [f"{name}/new_test.go" for name in folders])


def test_parquet_rows_come_as_they_were_written(tmp_path):
    written = [{"id": str(number), "tests": {f"Test{number % 2}": {"run": "PASS"}}} for number in range(20)]
    table = pyarrow.Table.from_pylist([row | {"at": datetime.datetime(2020, 1, 1)} for row in written])
    parquet.write_table(table, tmp_path / "rows", row_group_size=7, compression="zstd")
    assert [row for _, row in dataset_file.read(tmp_path / "rows")] == written


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-20], lambda data: data[:4] + b"\xff" * 40 + data[44:]]
)
def test_a_damaged_parquet_file_is_refused(tmp_path, damage):
    parquet.write_table(pyarrow.Table.from_pylist([ROW]), tmp_path / "rows")
    write(tmp_path, {"rows": damage((tmp_path / "rows").read_bytes())})
    with pytest.raises(Refusal, match="cannot be read as Parquet"):
        list(dataset_file.read(tmp_path / "rows"))


def test_without_the_extra_parquet_is_refused_with_its_name(tmp_path):
    write(tmp_path, {"rows": b"PAR1", "pyarrow.py": "raise ImportError\n"})
    assert "`parquet` extra" in riido("task", "import", "rows", "--out", "out", cwd=tmp_path, expect=3).stderr
