"""The tasks that come with riido. `nox -s verify` replays their controls' verdicts."""

import json
import re

import pytest

from riido.authoring.prompts import conditions
from riido.authoring.review import reviewer
from riido.task.loading import load, shipped_ids
from riido.verify.checks.comparisons import wrappers
from riido.verify.verifier import Verifier
from tests.authoring.relock import HELD

# Their prompts are kept as they were before the conditions were stated.
FIRST_VERSIONS = {
    "go53-humanize-ordinal64": "go55-humanize-ordinal64-v2",
    "go53-uuid-canonical-parse": "go55-uuid-canonical-parse-v2",
}
CURRENT = [name for name in shipped_ids() if name not in FIRST_VERSIONS]


def test_the_shipped_digests_hold_still():
    assert {name: load(name).lock_digest for name in shipped_ids()} == json.loads(HELD.read_text())


def test_they_vary_in_module_and_family():
    tasks = [load(name) for name in shipped_ids()]
    assert len({task.logical_id for task in tasks}) >= 12
    assert len({task.definition.source.module for task in tasks}) >= 5
    families = {task.definition.family for task in tasks}
    assert families >= {"parsing", "formatting", "state", "concurrency", "API change", "bug fix"}
    assert all(task.definition.race for task in tasks if task.definition.family == "concurrency")
    assert all(task.wrong and task.definition.source.sum for task in tasks)


@pytest.mark.parametrize("name", CURRENT)
def test_a_prompt_states_the_conditions_as_they_are_now(name):
    task = load(name)
    prompt, language = task.prompt.decode(), task.lock.recipe.language
    assert all(each.is_stated(prompt) for each in conditions.conditions(task.definition, language))
    # Released locks hold these prompts to the first wording of the guard's rules.
    guard = re.compile(r"- Write ordinary Go\..*\n(?:  .*\n)*")
    assert guard.sub("", conditions.paragraph(task.definition, language)) in guard.sub("", prompt)


@pytest.mark.parametrize("name", CURRENT)
@pytest.mark.slow
def test_its_controls_are_right_and_its_prompt_is_fair(name):
    assert reviewer.check(name, runs=1, mutants=0, tamper=False).findings == []


@pytest.mark.parametrize(("first", "second"), FIRST_VERSIONS.items())
def test_two_versions_are_one_request_in_two_language_versions(first, second):
    old, new = load(first), load(second)
    assert (new.logical_id, new.definition.previous_task_id) == (old.logical_id, first)
    verdicts = [Verifier(task).verify(old.controls()["controls/integer-range"]) for task in (old, new)]
    assert [(each.status, each.reason) for each in verdicts] == [
        ("accepted", "tests_passed"),
        ("rejected", "build_failed"),
    ]


@pytest.mark.parametrize(
    ("name", "control"),
    [
        ("go55-humanize-ordinal64-v2", "changed-imports"),
        ("go55-uuid-canonical-parse-v2", "changed-imports"),
        ("go55-uuid-canonical-parse-v2", "changed-header"),
        ("go55-uuid-canonical-parse-v2", "entropy-call"),
        ("go55-uuid-canonical-parse-v2", "extra-helper"),
    ],
)
def test_an_unsupported_shape_is_unknown_before_anything_runs(name, control):
    verdict = Verifier(name).verify(load(name).controls()[f"controls/{control}"])
    assert (verdict.status, verdict.reason) == ("verifier_unknown", "unsupported_shape")
    assert verdict.checks["tests"] == "not_run"


def test_formatting_a_type_calls_for_no_probe_of_its_comparisons(monkeypatch):
    probes, probe = [], wrappers.probe
    monkeypatch.setattr(wrappers, "probe", lambda *given: probes.append(probe(*given)))
    verifier = Verifier("go55-uuid-canonical-parse-v2")
    assert b"type URNPrefixError struct{" in verifier.task.reference
    assert (verifier.verify(verifier.task.reference).status, probes) == ("accepted", [None])
