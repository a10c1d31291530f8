import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.audit.formats import limits
from riido.audit.formats.recipe import AuditRecipe
from riido.audit.prepare import cases, preparing
from riido.core import files, records
from riido.core.errors import Refusal
from tests.audit.samples import DOUBLING, SMALL, case, recipe
from tests.killing import kills
from tests.support import commit, git, write

DOUBLE = {"double": "Double"}
FROM_FILE = recipe(DOUBLE, {"doubled": "cases.jsonl"})
LINES = '{"input": [2], "returns": [4]}\n{"input": [3], "returns": [6]}\n'


@pytest.fixture
def repository(tmp_path):
    commit(tmp_path, SMALL | {"halve.go": "package sample\nfunc Halve(n float64) float64 { return n / 2 }\n"})
    return tmp_path


def prepared(repository, changes, out="out", **options):
    preparing.prepare(str(write(repository, changes) / "audit.toml"), repository / out, **options)
    return files.read_tree(repository / out)


def row(*candidates, name="p"):
    return {"request": "Do it.", "property": name, "candidates": list(candidates)}


FINE = {"p": [case([1], 2)]}


@pytest.mark.parametrize(
    ("changes", "code", "words"),
    [
        (
            {"audit.toml": recipe(DOUBLE, FINE, timeout=1)},
            "invalid_file",
            "`timeout` is not a known key; did you mean `timeout_seconds`?",
        ),
        (
            {"audit.toml": recipe(DOUBLE, FINE, [row("other")])},
            "invalid_file",
            "'other', which is not defined",
        ),
        ({"audit.toml": recipe(DOUBLE, FINE, [row("double", "double")])}, "invalid_file", "twice"),
        ({"audit.toml": recipe(DOUBLE, {"p": []})}, "invalid_file", "has no case"),
        ({"audit.toml": recipe(DOUBLE, {"p": [{"input": [1]}]})}, "invalid_file", "`returns` or `panics`"),
        ({"audit.toml": recipe({"a": "Double; x"}, FINE)}, "invalid_file", "sources[0].function"),
        ({"audit.toml": recipe(DOUBLE, FINE, module="..")}, "no_module", "no go.mod"),
        ({"audit.toml": recipe(DOUBLE, {"p": [case([2**63], 0)]})}, "invalid_case", "does not fit int"),
        ({"audit.toml": recipe(DOUBLE, {"p": [case([1], 2, 3)]})}, "invalid_case", "2 of them, not 1"),
        ({"audit.toml": recipe(DOUBLE | {"halve": "Halve"}, FINE)}, "invalid_case", "different values"),
        ({"audit.toml": FROM_FILE}, "unreadable", "cases.jsonl"),
        ({"audit.toml": FROM_FILE, "cases.jsonl": LINES + "\n{"}, "invalid_file", "line 4"),
        (
            {"audit.toml": FROM_FILE, "cases.jsonl": '{"input": [1], "returns": null}'},
            "invalid_file",
            "`returns`",
        ),
        ({"audit.toml": FROM_FILE, "cases.jsonl": LINES.replace("4", "NaN")}, "invalid_file", "line 1"),
        ({"audit.toml": FROM_FILE, "cases.jsonl": LINES.replace("6", "1e999")}, "invalid_file", "line 2"),
        ({"sample.go": DOUBLING + "\n"}, "source_not_committed", "sample.go"),
        ({"out/kept": ""}, "output_exists", "out"),
    ],
)
def test_bad_input_is_refused_with_its_cause(repository, changes, code, words):
    with pytest.raises(Refusal) as caught:
        prepared(repository, changes)
    assert caught.value.code == code
    assert words in caught.value.message
    assert not (repository / "out/plan.json").exists()


def test_a_panic_with_null_is_not_an_absent_panic(repository):
    changes = {"audit.toml": FROM_FILE, "cases.jsonl": '{"input": [1], "panics": null}'}
    assert b'{"expected":{"panics":null},"input":[1]}' in prepared(repository, changes)["dataset.json"]


def test_too_many_observations_are_refused(repository, monkeypatch):
    monkeypatch.setattr(limits, "OBSERVATIONS", limits.OBSERVATIONS._replace(most=3))
    with pytest.raises(Refusal, match="limit of 3 observations"):
        prepared(repository, {})


def test_files_as_windows_saves_them_give_the_same_bytes(repository):
    inline = prepared(repository, {"audit.toml": recipe(DOUBLE, {"doubled": [case([2], 4), case([3], 6)]})})
    saved = {"audit.toml": FROM_FILE, "cases.jsonl": f"\n{LINES}  \n"}
    saved = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in saved.items()}
    assert prepared(repository, saved, "windows") == inline


def test_a_named_commit_is_audited_whatever_the_working_tree_has(repository):
    first, clean = git(repository, "rev-parse", "HEAD"), prepared(repository, {})
    commit(repository, {"sample.go": "not Go"})
    assert prepared(repository, {"halve.go": ""}, "old", source_commit=first) == clean


def test_earlier_records_are_withheld_from_the_build(repository):
    prepared(repository, {})
    commit(repository, {"other.toml": FROM_FILE})
    plan = json.loads(prepared(repository, {}, "later")["plan.json"])
    assert plan["build"]["module"]["withheld"] == ["audit.toml", "other.toml", "out/dataset.json"]


def test_a_kill_at_any_step_leaves_no_prepared_folder(repository):
    whole = prepared(repository, {})
    for _ in kills(lambda: prepared(repository, {}, "killed"), repository):
        assert not (repository / "killed").exists()
    assert files.read_tree(repository / "killed") == whole


@given(st.integers(0, len(FROM_FILE + LINES)), st.integers(0, 5), st.text('[]{}"=,.\n\\01a\0', max_size=4))
def test_any_edit_of_a_recipe_or_its_cases_is_read_or_refused(tmp_path_factory, at, cut, text):
    folder = tmp_path_factory.getbasetemp()
    both = FROM_FILE + "\f" + LINES
    toml, _, lines = (both[:at] + text + both[at + cut :]).partition("\f")
    write(folder, {"cases.jsonl": lines})
    with suppress(Refusal):
        read = records.parse_toml(toml, AuditRecipe, "audit.toml")
        assert all(cases.read_cases(read, folder / "audit.toml").values())
