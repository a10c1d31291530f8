from typing import Annotated, Literal

import pytest
from pydantic import Field

from riido.core import files, records
from riido.core.errors import Refusal
from riido.task.definition import Definition, TaskId


class Part(records.Record):
    colour: str
    size: Annotated[int, Field(ge=0)] = 0


class Sample(records.Record):
    schema: Literal["sample/1"]
    parts: list[Part] = Field(default_factory=list)
    named: dict[str, Part | None] = Field(default_factory=dict)


TASK = 'schema = "riido.task/1"\nid = "a"\nmutable = ["a.go"]\n{}\n[source]\npath = "source"\n'


def test_a_record_is_canonical_and_never_rewritten(tmp_path):
    records.write(tmp_path / "r.json", Part(size=1, colour="é"))
    with pytest.raises(Refusal, match="output_exists"):
        records.write(tmp_path / "r.json", Part(colour=""))
    assert files.read_tree(tmp_path) == {"r.json": '{\n  "colour": "é",\n  "size": 1\n}\n'.encode()}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ([1e-7, 1e-5, 1e15, 1e16, -1.5e300, 30.0], b"[1e-7,0.00001,1000000000000000.0,1e16,-1.5e300,30.0]"),
        ({"b": '1e+16 \\" +', "B": 1e21, "a": float("nan")}, rb'{"B":1e21,"a":null,"b":"1e+16 \\\" +"}'),
    ],
)
def test_numbers_have_one_spelling(value, text):
    assert records.compact(value) == text


@pytest.mark.parametrize(
    ("keys", "written"),
    [
        ("", {}),
        ('family = ""\nrace = false\nformat = "file"\norigin = {}', {}),
        ("timeout_seconds = 60\nmemory_mib = 2048", {"timeout_seconds": 60.0, "memory_mib": 2048}),
        ('shape = { imports = "any" }', {"shape": {}}),
    ],
)
def test_a_digest_leaves_out_defaults_but_counts_a_given_number(keys, written):
    always = {"schema": "riido.task/1", "id": "a", "mutable": ["a.go"], "source": {"path": "source"}}
    definition = records.parse_toml(TASK.format(keys), Definition, "task.toml")
    assert records.digest(definition) == records.digest(always | written)
    assert records.digest(records.parse(records.compact(definition), Definition)) == records.digest(
        definition
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "it is not JSON"),
        ("[" * 100_000, "it is nested too deeply"),
        ("[]", "it should be a table"),
        ("{}", "`schema` is missing"),
        ('{"schema": "sample/2"}', "at `schema`, it should be 'sample/1'"),
        ('{"Schema": "sample/1"}', "`Schema` is not a known key; did you mean `schema`?"),
        ('{"schema": "sample/1", "zzz": 1}', "`zzz` is not a known key ("),
        ('{"parts": [{"color": ""}]}', "`parts[0].color` is not a known key; did you mean `colour`?"),
        ('{"named": {"parts": {"sise": 1}}}', "`named.parts.sise` is not a known key; did you mean `size`?"),
        (
            '{"schema": "sample/1", "parts": [{"colour": "", "size": "1"}]}',
            "at `parts[0].size`, it should be",
        ),
        (
            '{"schema": "sample/1", "parts": [{"colour": "", "size": true}]}',
            "at `parts[0].size`, it should be",
        ),
    ],
)
def test_a_bad_file_is_refused_by_its_key(text, said):
    with pytest.raises(Refusal, match="invalid_file") as refusal:
        records.decode(text, Sample, "sample.json")
    assert str(refusal.value).startswith(f"sample.json is not valid: {said}")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("timeout_secs = 5", "did you mean `timeout_seconds`?"),
        ("timeout_seconds = nan", "at `timeout_seconds`"),
        ("family = 2027-01-01", "at `family`"),
        ('logical_task_id = "a\\n"', "at `logical_task_id`"),
        ("shape = { allowed_calls = [] }", "at `shape`, `allowed_calls` goes with `append_function`"),
    ],
)
def test_a_bad_task_is_refused_by_its_key(keys, said):
    with pytest.raises(Refusal, match="invalid_file") as refusal:
        records.parse_toml(TASK.format(keys), Definition, "task.toml")
    assert said in refusal.value.message


def test_a_bare_type_is_read_with_the_same_patterns():
    assert records.convert("a", TaskId, "the id") == "a"
    with pytest.raises(Refusal, match="should match pattern"):
        records.convert("a\n", TaskId, "the id")


def test_schema_is_a_field_like_any_other():
    assert Sample(schema="sample/1").schema == "sample/1"
    assert Part(colour="") == Part(colour="", size=0)
