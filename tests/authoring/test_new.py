import shlex

import pytest

from riido.authoring.making import TaskSettings
from riido.authoring.new import new
from riido.core import files
from riido.core.errors import Refusal
from riido.patch import diffs
from riido.task.loading import load
from tests.authoring.samples import BASE, CLAMP, GO, REQUEST, SOLUTION, SUM, encoded, go_test
from tests.support import ROOT, commit, riido, write

ONCE = TaskSettings(runs=1, go=GO)


def test_the_prompt_gives_what_the_contract_needs_and_no_code(made):
    task = load(made)
    prompt = task.prompt.decode()
    assert prompt.startswith(REQUEST)
    assert "func Clamp(value, most int) (int, error)\n" in prompt
    assert "- `the bound is negative`" in prompt
    assert "The language version is Go 1.21" in prompt
    assert "most < 0" not in prompt
    assert not task.definition.prompt_is_draft
    assert task.lock.required_tests == {"example.com/stats": ["TestClamp", "TestSum"]}
    assert files.read_tree(made / "source") == encoded(BASE)


@pytest.mark.parametrize("way", ["working tree", "commit", "patch"])
def test_each_way_to_name_the_solution_gives_the_same_task(made, tmp_path, way):
    source, options = tmp_path / "my café" / "stats", []
    commit(source.parent, {f"stats/{name}": text for name, text in BASE.items()} | {".gitignore": ".env\n"})
    write(source, {".env": "SECRET=1", "tasks/a/task.toml": "", "tasks/a/contract/a_test.go": ""})
    if way == "patch":
        (source / "p").write_bytes(diffs.diff(encoded(BASE), encoded(BASE | SOLUTION)))
        options = ["--patch", "p"]
    elif way == "commit":
        commit(source.parent, {f"stats/{name}": text for name, text in SOLUTION.items()}, "Add Clamp")
        options = ["--commit", "HEAD"]
    else:
        write(
            source, {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in (BASE | SOLUTION).items()}
        )
    riido("task", "new", tmp_path / "clamp", "--runs", 1, *options, cwd=source, expect=0)
    task, expected = load(tmp_path / "clamp"), load(made)
    assert (task.contract, task.reference) == (expected.contract, expected.reference)
    assert task.lock.digests.source == expected.lock.digests.source
    assert task.definition.prompt_is_draft
    assert task.prompt.startswith(b"Add Clamp\n") == (way == "commit")


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"clamp.go": CLAMP}, "no_test_change"),
        ({"more_test.go": go_test("More", "false")}, "no_source_change"),
        ({"sum.go": SUM + "\n// Done.\n", "more_test.go": go_test("More", "false")}, "source_passes"),
        ({"clamp.go": CLAMP, "more_test.go": go_test("More", "true")}, "reference_fails"),
    ],
)
def test_work_that_is_no_task_is_refused_and_leaves_nothing(tmp_path, change, code):
    source, solved = write(tmp_path / "source", BASE), write(tmp_path / "solved", BASE | change)
    with pytest.raises(Refusal) as refused:
        new(tmp_path / "task", str(source), ONCE, solved=solved)
    assert refused.value.code == code
    assert ".partial" not in refused.value.message
    assert sorted(path.name for path in tmp_path.iterdir()) == ["solved", "source"]


def test_a_published_module_is_pinned_and_not_copied(tmp_path):
    shipped = load("shlex-join")
    source = shipped.definition.source
    patch = write(tmp_path, {"p": shipped.reference + diffs.diff({}, shipped.contract)}) / "p"
    new(tmp_path / "join", f"{source.module}@{source.version}", ONCE, patch=patch, checksum=source.sum)
    assert load(tmp_path / "join").lock.required_tests == shipped.lock.required_tests
    assert not (tmp_path / "join/source").exists()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("new task --from missing", "missing is not a folder"),
        ("new task", "--solved or --patch"),
        ("new task --from example.com/m@v1.0.0 --patch p", "--sum"),
        ("mine . --out tasks", "not a Git repository"),
        ("mine . --out tasks --timeout -1", "timeout_seconds"),
        ("import . --out tasks", "no Go exercise"),
        (f"import '{ROOT}/LICENSE' --out tasks", "holds no row with an id"),
        ("import missing.jsonl --out tasks", "missing.jsonl"),
    ],
)
def test_bad_input_is_named(tmp_path, words, said):
    assert said in riido("task", *shlex.split(words), cwd=tmp_path, expect=2).stderr
    assert not [*tmp_path.iterdir()]
