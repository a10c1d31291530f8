"""Builds and audits in a repository with a go.work. The go command is the oracle."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from riido.audit import excerpts
from riido.audit.run import inputs
from tests.audit import samples as audits
from tests.builds.samples import recipe
from tests.support import ROOT, commit, git, riido, riido_json, write

MAIN = """package main

import (
	"example.com/extra"
	"example.com/lib"
)

func Double(n int) int { return lib.Double(n) }

func main() { println(Double(21), extra.Name) }
"""
GO_MOD = """module example.com/app

go 1.22

require (
	example.com/extra v0.0.0
	example.com/lib v0.0.0
)

replace example.com/extra => ../../extra

replace example.com/lib => ../../published
"""
LIB = "module example.com/lib\n\ngo 1.22\n"
# By itself the module takes a right Double. The workspace has a wrong one.
FILES = {
    "code/go.work": "go 1.22\n\nuse (\n\t./app\n\t./lib\n)\n",
    "code/app/go.mod": GO_MOD,
    "code/app/main.go": MAIN,
    "code/lib/go.mod": LIB,
    "code/lib/lib.go": "package lib\n\nfunc Double(n int) int { return triple(n) }\n",
    "code/lib/triple.go": "package lib\n\nfunc triple(n int) int { return 3 * n }\n",
    "published/go.mod": LIB,
    "published/lib.go": "package lib\n\nfunc Double(n int) int { return 2 * n }\n",
    "extra/go.mod": "module example.com/extra\n\ngo 1.22\n",
    "extra/extra.go": 'package extra\n\nconst Name = "extra"\n',
    "tool.toml": recipe(module="code/app"),
}
# A dependency that no go.sum names: the go command writes its sums to go.work.sum.
WITH_DEPENDENCY = {
    "code/lib/go.mod": f"{LIB}\nrequire example.com/greeting v1.2.0\n",
    "code/lib/greet.go": 'package lib\n\nimport "example.com/greeting"\n\nvar Hello = greeting.For("you")\n',
}


@pytest.fixture
def go(toolchain, proxy, tmp_path):
    """Run the go command as a user does."""
    env = os.environ | proxy.env
    env |= {"GOENV": "off", "GOFLAGS": "-modcacherw", "GOSUMDB": "off", "GOTOOLCHAIN": "local", "GOWORK": ""}
    env |= {"CGO_ENABLED": "0", "GOROOT": str(toolchain.root), "GOMODCACHE": str(tmp_path / "modules")}
    env["GOCACHE"] = str(tmp_path.parent / "gocache")

    def run(folder, *args):
        subprocess.run([toolchain.root / "bin/go", *args], cwd=folder, env=env, check=True)

    return run


def built(root, *args, **options):
    result = riido_json("build", "tool.toml", *args, cwd=root, expect=0, **options)
    return result["build"], Path(result["executables"][0])


def printed_by(executable):
    return subprocess.run([executable], capture_output=True, text=True, check=True).stderr


@pytest.mark.parametrize("vendors", [False, True])
def test_a_build_is_what_go_build_gives(tmp_path, proxy, go, vendors):
    root = write(tmp_path / "repository", FILES | WITH_DEPENDENCY)
    if vendors:
        go(root / "code", "work", "vendor")
    commit(root, {})
    record, executable = built(root, *([] if vendors else ["--check"]), env=proxy.env)
    go(root / "code/app", "build", "-trimpath", "-buildvcs=false", "-o", tmp_path / "plain")
    assert executable.read_bytes() == (tmp_path / "plain").read_bytes()
    assert printed_by(executable) == "63 extra\n"
    assert (record["source"]["workspace"], record["environment"]["GOWORK"]) == ("code/go.work", "auto")
    commit(root, {})
    riido("replay", "evidence", cwd=root, env=proxy.env, expect=0)


def test_the_folder_of_a_go_work_need_hold_no_module(tmp_path):
    commit(tmp_path, FILES | {"tool.toml": recipe(module="code", package="./app")})
    assert printed_by(built(tmp_path)[1]) == "63 extra\n"


@pytest.mark.parametrize(
    "change",
    [
        {"tool.toml": recipe(module="code/app", environment={"GOWORK": "off"})},
        {"code/go.work": "go 1.22\n\nuse ./lib\n"},
    ],
)
def test_a_module_builds_by_itself_if_the_recipe_or_the_go_work_says_so(tmp_path, change):
    commit(tmp_path, FILES | change)
    record, executable = built(tmp_path)
    assert (printed_by(executable), record["environment"]["GOWORK"]) == ("42 extra\n", "off")


@pytest.mark.parametrize(
    ("committed", "edited", "code"),
    [
        ({"code/go.work": "use use use\n"}, {}, "invalid_module"),
        ({"code/go.work": "go 1.22\nuse ./app\nuse ../../other\n"}, {}, "source_not_committed"),
        ({}, {"code/go.work": "go 1.22\nuse ./app\n"}, "source_not_committed"),
        ({}, {"code/app/go.work": "go 1.22\nuse .\n"}, "source_not_committed"),
        ({}, {"code/lib/triple.go": "package lib\n"}, "source_not_committed"),
    ],
)
def test_a_workspace_that_the_commit_does_not_hold_is_refused(tmp_path, committed, edited, code):
    commit(tmp_path, FILES | committed)
    write(tmp_path, edited)
    assert riido_json("build", "tool.toml", cwd=tmp_path, expect=2)["error"]["code"] == code


def test_an_audit_calls_the_workspaces_functions(tmp_path, proxy, monkeypatch):
    for name, value in proxy.env.items():
        monkeypatch.setenv(name, value)
    sources = {"own": "Double", "neighbour": {"package": "example.com/lib", "function": "triple"}}
    audit = audits.recipe(sources, {"doubled": [audits.case([2], 4)]}, module="code/app")
    results = audits.audited(tmp_path, FILES | WITH_DEPENDENCY | {"audit.toml": audit})
    assert {each["source"]: each["state"] for each in results["source_results"]} == {
        "own": "mismatch",
        "neighbour": "mismatch",
    }
    plan = json.loads((tmp_path / audits.INPUT / "plan.json").read_text())
    assert plan["build"]["module"]["workspace"]["go_work"] == "code/go.work"
    (shown,) = excerpts.find(inputs.from_folder(tmp_path / audits.INPUT, None))["neighbour"]
    assert shown.file == "code/lib/triple.go"


def test_records_that_ignored_a_go_work_replay_as_they_were_made(tmp_path):
    git(tmp_path, "init", "-qb", "main")
    stream = (ROOT / "tests/released/0.2.0/workspace.fast-export").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=tmp_path, input=stream, check=True)
    git(tmp_path, "reset", "-q", "--hard")
    riido("replay", "evidence", cwd=tmp_path, expect=0)
    (old,) = (tmp_path / "evidence/builds").iterdir()
    mismatch = riido_json("build", "tool.toml", "--against", old, cwd=tmp_path, expect=1)["mismatch"]
    assert "workspace" in [cause["name"] for cause in mismatch["causes"]]
