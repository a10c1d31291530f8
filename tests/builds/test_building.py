import json
import os
import subprocess
from pathlib import Path

import pytest

from riido.builds import builder, differences, evidence, working_tree
from riido.core import files
from riido.core.digests import sha256_file
from riido.golang.modules import downloads
from tests.builds.samples import BARE, HOST, MAIN, recipe
from tests.support import commit, git, riido, riido_json, write


def hashes(result):
    return [item["sha256"] for item in result["build"]["executables"]]


def test_the_executable_runs_has_the_recorded_hash_and_stays_out_of_git(recorded):
    (path,) = map(Path, recorded.result["executables"])
    assert path == recorded.root / "dist/tool" / HOST / "tool"
    assert subprocess.run([path], capture_output=True).stderr == b"hello world 1.0\n"
    assert hashes(recorded.result) == [sha256_file(path)]
    assert "dist" not in git(recorded.root, "ls-files")
    build = evidence.read(Path(recorded.result["evidence"]))
    assert build.source.commit == git(recorded.root, "rev-parse", "HEAD~")
    assert build.source.folders == ["app", "local"]


def test_a_copy_reproduces_the_record_offline_under_every_variation(repository, recorded):
    commit(repository, {"README.md": "Not an input.\n"})
    hostile = {"GOFLAGS": "-tags=x", "GOAMD64": "v3", "CGO_ENABLED": "1", "GOOS": "plan9", "GOPROXY": "off"}
    result = riido_json(
        "build", "../recipes/builds/tool.toml", "--check", cwd=repository / "app", env=hostile
    )
    assert (result["status"], hashes(result)) == ("reproduced", hashes(recorded.result))
    assert len(result["variations"]) == 8
    assert git(repository, "status", "--porcelain") == ""


@pytest.mark.slow
def test_a_path_in_the_executable_is_blamed_on_the_path(tmp_path, monkeypatch):
    # Each trial of the search is a build from an empty cache, so it is given less to search.
    monkeypatch.setattr(differences, "VARIATIONS", ("empty cache", "path"))
    # The later -trimpath undoes Go's own. The rest only makes the runtime quick to compile.
    commit(tmp_path, BARE | {"tool.toml": recipe(flags=["-gcflags=all=-N -l -dwarf=false -trimpath="])})
    said = str(builder.build(str(tmp_path / "tool.toml"), check=True).mismatch)
    assert said.startswith("cause: path:") and "the build information is the same" in said
    assert not (tmp_path / "evidence").exists() and not (tmp_path / "dist").exists()


def test_a_mismatch_names_the_inputs_and_the_build_information(repository, recorded):
    changed = recipe(module="app", package="./cmd/tool", flags=["-tags=extra"])
    commit(repository, {"app/cmd/tool/main.go": MAIN + "\nvar _ = 1\n", "recipes/builds/tool.toml": changed})
    result = riido_json("build", "tool", "--against", recorded.result["evidence"], cwd=repository, expect=1)
    flags, source = result["mismatch"]["causes"]
    assert flags["name"] == "flags" and source["detail"].startswith("app/cmd/tool/main.go changed since")
    assert result["mismatch"]["differences"][0]["build_info"] == ["+ build -tags=extra"]
    assert git(repository, "status", "--porcelain") == ""


def test_a_changed_file_in_the_module_cache_is_repaired_and_an_added_one_is_named(repository, proxy):
    with (repository / "app/go.mod").open("a") as file:
        file.write(f"// A module cache of this test's own: {os.urandom(8).hex()}\n")
    commit(repository, {})
    riido("build", "tool", cwd=repository, env=proxy.env, expect=0)
    gathered = working_tree.committed_inputs(str(repository / "recipes/builds/tool.toml"), None, None)
    folder = downloads.dependencies(gathered.toolchain, gathered.tree, "app").path
    source = folder / "example.com/greeting@v1.2.0/greeting.go"
    source.chmod(0o644)
    source.write_text(source.read_text().replace("hello", "jello"))
    assert riido_json("build", "tool", cwd=repository, expect=0)["status"] == "reproduced"
    assert "jello" not in source.read_text()
    source.with_name("added.go").write_text('package greeting\n\nfunc init() { println("added") }\n')
    for options in ["--check"], ["--out", "first"]:
        (cause,) = riido_json("build", "tool", *options, cwd=repository, expect=1)["mismatch"]["causes"]
        assert cause["name"] == "module cache" and "example.com/greeting v1.2.0" in cause["detail"]
    assert not (repository / "first").exists()
    files.remove_tree(folder)


def test_a_committed_record_does_not_change_a_module_at_the_root(tmp_path):
    git(tmp_path, "init", "-qb", "main", "--object-format=sha256")
    commit(tmp_path, BARE | {"tool.toml": "\ufeff" + recipe().replace("\n", "\r\n")})
    first = riido_json("build", "tool.toml", cwd=tmp_path, expect=0)
    commit(tmp_path, {})
    second = riido_json("build", "tool.toml", cwd=tmp_path, expect=0)
    assert (second["status"], second["evidence"]) == ("reproduced", first["evidence"])


def test_edits_are_refused_unless_a_commit_is_named(repository, recorded):
    write(repository, {"local/extra.go": "package local\n\nfunc init() { panic(1) }\n"})
    error = riido_json("build", "tool", cwd=repository, expect=2)["error"]
    assert error["code"] == "source_not_committed" and "local/extra.go" in error["message"]
    result = riido_json("build", "tool", "--commit", "HEAD~", cwd=repository, expect=0)
    assert hashes(result) == hashes(recorded.result)


@pytest.mark.parametrize(
    ("changes", "options", "code", "said"),
    [
        ({"main.go": "package main\n\nfunc main() { nope() }\n"}, [], "build_failed", "main.go:3"),
        ({"main.go": 'package main\n\nvar _ int = "signal: killed"\n'}, [], "build_failed", "signal: killed"),
        ({"main.go": "package library\n"}, [], "build_failed", "no main packages"),
        ({"tool.toml": recipe(package="./docs/..."), "docs/a.md": ""}, [], "build_failed", "./docs/..."),
        ({"tool.toml": recipe(targets=["linux/z80"])}, [], "build_failed", "linux/z80"),
        ({"tool.toml": recipe(module="src")}, [], "no_module", "one of: ."),
        ({"go.mod": BARE["go.mod"] + "replace a.b/c => ../c\n"}, [], "source_not_committed", "../c"),
        ({}, ["--commit", "nowhere"], "unknown_commit", "nowhere"),
        ({}, ["--against", "."], "no_record", "build.json"),
        ({}, ["--out", "."], "output_exists", "already exists"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(tmp_path, changes, options, code, said):
    commit(tmp_path, BARE | {"tool.toml": recipe()} | changes)
    error = riido_json("build", "tool.toml", *options, cwd=tmp_path, expect=2)["error"]
    assert error["code"] == code and said in json.dumps(error)
    assert git(tmp_path, "status", "--porcelain", "--ignored") == ""


def test_converted_line_ends_are_no_edit(repository):
    write(repository, {"app/cmd/tool/main.go": MAIN.replace("\n", "\r\n")})
    assert riido_json("build", "tool", cwd=repository, expect=0)["status"] == "reproduced"


def test_a_pattern_builds_each_command_and_loses_none_to_another_of_its_name(tmp_path):
    others = {"a/x/main.go": BARE["main.go"], "lib/lib.go": "package lib\n", "t/a_test.go": "package main\n"}
    commit(tmp_path, BARE | others | {"tool.toml": recipe(package="./...")})
    result = riido_json("build", "tool.toml", cwd=tmp_path, expect=0)
    assert [Path(path).name for path in result["executables"]] == ["bare", "x"]
    commit(tmp_path, {"b/x/main.go": BARE["main.go"]})
    assert "bare/b/x" in riido("build", "tool.toml", cwd=tmp_path, expect=2).stderr


def test_an_edited_recipe_is_refused(repository):
    write(repository, {"recipes/builds/tool.toml": recipe(module="app")})
    assert riido_json("build", "tool", cwd=repository, expect=2)["error"]["code"] == "input_not_frozen"


def test_a_linked_source_file_is_not_silently_left_out(tmp_path):
    write(tmp_path, BARE | {"tool.toml": recipe(), "init.txt": "package main\n\nfunc init() { panic(1) }\n"})
    (tmp_path / "init.go").symlink_to("init.txt")
    commit(tmp_path, {})
    assert riido_json("build", "tool.toml", cwd=tmp_path, expect=2)["error"]["code"] == "not_a_file"
