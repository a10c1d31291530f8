import copy
import json
from pathlib import Path

import pytest
from google.protobuf import json_format
from in_toto_attestation.predicates.provenance.v1 import provenance_pb2
from in_toto_attestation.v1 import statement_pb2
from in_toto_attestation.v1.resource_descriptor import ResourceDescriptor
from in_toto_attestation.v1.statement import Statement

from riido.builds import evidence
from riido.builds.record import BuildRecord
from riido.core import cache, files, records
from riido.core.digests import sha256_file
from riido.core.errors import Refusal
from riido.core.records import seals
from riido.golang import toolbox
from riido.replay import builds
from riido.replay.piece import Piece, ReplayMismatch
from tests.support import ROOT, git, riido


def one_change_each(value, place=()):
    """Yield each leaf's place, with a copy in which that leaf alone has another value of its kind."""
    if isinstance(value, dict | list):
        for step in value if isinstance(value, dict) else range(len(value)):
            for inner, changed in one_change_each(value[step], (*place, step)):
                whole = copy.copy(value)
                whole[step] = changed
                yield inner, whole
    elif isinstance(value, str):
        yield place, value[:-1] + ("b" if value.endswith("a") else "a")
    else:
        yield place, "a" if value is None else value + 1


def the_record(repository):
    (folder,) = (repository / "evidence/builds").iterdir()
    return folder


def rewritten(folder, build):
    """What a forger would do: write the provenance and the seal again to match."""
    files.remove_tree(folder)
    evidence.write(folder, build)
    return Piece(folder, ())


def test_the_provenance_is_valid_slsa_and_names_what_went_in(recorded, proxy):
    text = (the_record(recorded.root) / "provenance.json").read_text()
    statement = Statement.copy_from_pb(json_format.Parse(text, statement_pb2.Statement()))
    statement.validate()
    assert statement.pb.predicate_type == "https://slsa.dev/provenance/v1"
    slsa = json_format.ParseDict(json.loads(text)["predicate"], provenance_pb2.Provenance())
    assert slsa.build_definition.build_type and slsa.run_details.builder.id
    resolved = slsa.build_definition.resolved_dependencies
    for descriptor in resolved:
        ResourceDescriptor.copy_from_pb(descriptor).validate()
    assert resolved[0].digest == {"gitCommit": git(recorded.root, "rev-parse", "HEAD~")}
    modules = {item.uri: item.digest["dirHash"] for item in resolved if item.uri}
    assert modules == {"pkg:golang/example.com/greeting@v1.2.0": proxy.dir_hash}
    (subject,) = statement.pb.subject
    assert "sha256:" + subject.digest["sha256"] == sha256_file(Path(recorded.result["executables"][0]))


@pytest.mark.parametrize("name", ["build.json", "provenance.json"])
def test_a_change_to_any_field_is_caught_even_if_sealed_again(repository, name):
    folder = the_record(repository)
    original = files.read_tree(folder)
    changes = list(one_change_each(json.loads(original[name])))
    assert len(changes) > 40
    for _, changed in changes:
        files.remove_tree(folder)
        files.write_tree(folder, seals.sealed(original | {name: records.canonical(changed)}))
        with pytest.raises(Refusal):
            builds.replay(Piece(folder, ()), None)


def test_a_change_to_any_observed_field_is_caught_even_with_new_provenance(repository):
    folder = the_record(repository)
    # One line or variable stands for its list, since each trial is a build.
    changes = dict(one_change_each(json.loads((folder / "build.json").read_text())))
    fields = {tuple(place[: 1 if place[0] in ("environment", "command") else 3]): place for place in changes}
    for place in fields.values():
        if place[0] != "circumstance":
            with pytest.raises((Refusal, ReplayMismatch)):
                builds.replay(rewritten(folder, records.convert(changes[place], BuildRecord, place)), None)


def test_a_wrong_hash_shows_the_field_and_the_cause(repository):
    folder = the_record(repository)
    build = evidence.read(folder)
    wrong = build.executables[0].model_copy(update={"sha256": "sha256:" + "0" * 64})
    with pytest.raises(ReplayMismatch, match=r"executables\[0\].sha256 was .*\ncause: record"):
        builds.replay(rewritten(folder, build.model_copy(update={"executables": [wrong]})), None)


def test_replay_builds_the_recorded_commit_not_the_working_tree(repository):
    files.remove_tree(repository / "app")
    assert the_record(repository).name in riido("replay", cwd=repository, expect=0).stdout


def test_another_release_compares_no_hashes_and_says_so(repository):
    (note,) = builds.replay(Piece(the_record(repository), ()), "go1.26.8")
    assert note.startswith("binary hashes not compared: built with go1.26.8")


def test_a_shallow_clone_is_told_what_to_fetch(recorded, tmp_path):
    git(tmp_path, "clone", "--depth=1", recorded.root.as_uri(), "shallow")
    with pytest.raises(Refusal) as refusal:
        builds.replay(Piece(the_record(tmp_path / "shallow"), ()), None)
    assert "git fetch --unshallow" in refusal.value.remedy


def test_the_helper_that_verdicts_use_is_the_recorded_one(toolchain):
    shipped = [evidence.read(folder) for folder in (ROOT / "evidence/builds").glob("riido-facts-*")]
    pinned = {item.sha256 for build in shipped for item in build.executables}
    remedy = "riido/golang/facts/program has changed: commit it, and record it again as docs/builds.md says"
    assert sha256_file(toolbox.helper_program(toolchain, cache.root()).path / "facts") in pinned, remedy
