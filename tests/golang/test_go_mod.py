"""Each feature that reads a go.mod takes every spelling that the go command does."""

import posixpath

import pytest

from riido.api import Verifier, lock_task
from riido.authoring.prompts import prompt_file
from riido.authoring.solved import provenance
from riido.authoring.solved.stand_ins import source_keys
from riido.core.errors import Refusal
from riido.experiments.plan import requests
from riido.golang.modules import go_mod
from riido.task import loading
from tests.builds.samples import recipe
from tests.samples import RIGHT, SOURCE, double, encoded, go, make_task, patch
from tests.support import commit, riido_json

USUAL = """module example.com/twice

go 1.21.3

require example.com/near v0.0.0

replace example.com/near => ./near
"""
ODD = {
    "blocks": """module (
	example.com/twice
)
go 1.21.3
require (
	example.com/near v0.0.0
)
replace (
	example.com/near => ./near
)
""",
    "quotes": """module "example.com/twic\\x65"
go 1.21.3
require "example.com/near" "v0.0.0"
replace "example.com/near" => "./far/../near/"
""",
    "comments": """// module example.com/other
// go 1.99
module example.com/twice// Deprecated: it is a sample.
go 1.21.3// Not 1.22.
require example.com/near v0.0.0 // indirect
replace example.com/near => ./near// Beside it.
// replace example.com/far => ./far
""",
    "crlf": USUAL.replace("\n", "\r\n"),
}
NESTED = {
    "near/go.mod": "module (\n\texample.com/near\n)\n",
    "near/near.go": go("const Name = 1", package="near"),
    "far/go.mod": "module example.com/far\n",
    "far/far.go": "package far\n",
}
# Only a test imports this package, which riido can tell only if it knows the module's path.
SUPPORT = {
    "internal/check/check.go": go("func Same(a, b int) bool { return a == b }", package="check"),
    "same_test.go": go(
        "func TestSame(t *testing.T) {\n\tif !check.Same(Double(0), 0) {\n\t\tt.Fail()\n\t}\n}",
        "example.com/twice/internal/check",
        "testing",
    ),
}


@pytest.fixture(params=ODD)
def text(request):
    return ODD[request.param]


def test_each_spelling_says_the_same(toolchain, text):
    module = go_mod.read(toolchain, text.encode())
    assert (module.path, module.go, module.language) == ("example.com/twice", "1.21.3", "1.21")
    assert (module.required_paths, module.complaint) == (("example.com/near",), "")
    assert [posixpath.normpath(folder) for folder in module.local_replacements] == ["near"]


def test_a_file_that_go_refuses_says_nothing_and_is_not_edited(toolchain):
    text = b"module example.com/twice\nrequire\n"
    module = go_mod.read(toolchain, text)
    assert (module.path, module.language) == ("", "1.16")
    assert "go.mod:2" in module.complaint
    assert go_mod.with_language(toolchain, text, "1.27") == text


@pytest.mark.parametrize(("version", "language"), [("", "1.16"), ("1.9", "1.9"), ("1.21rc2", "1.21")])
def test_the_language_is_the_first_two_numbers(version, language):
    assert go_mod.language_of(version) == language


def test_a_new_go_line_leaves_the_rest(toolchain, text):
    before = go_mod.read(toolchain, text.encode())
    after = go_mod.read(toolchain, go_mod.with_language(toolchain, text.encode(), "1.27"))
    assert after.go == "1.27"
    assert set(after.statements) ^ set(before.statements) == {'Go "1.27"', 'Go "1.21.3"'}


def test_locks_and_verdicts(tmp_path, text):
    source = SOURCE | NESTED | SUPPORT | {"go.mod": text}
    task = lock_task(make_task(tmp_path / "task", source=source))
    assert (task.lock.recipe.module, task.lock.recipe.language) == ("example.com/twice", "1.21")
    assert task.lock.protection.support == ["internal/check/"]
    verifier = Verifier(task)
    verdict = verifier.verify(patch(RIGHT | {"far/far.go": "package other\n"}, source))
    assert (verdict.status, verdict.language, verdict.ignored) == ("accepted", "1.21", ["far/far.go"])
    assert verifier.verify(patch(RIGHT | {"near/near.go": "package near\n"}, source)).reason == "out_of_scope"


def test_a_module_that_needs_a_newer_go(tmp_path, text):
    source = SOURCE | NESTED | {"go.mod": text.replace("1.21.3", "1.99.1")}
    with pytest.raises(Refusal, match=r"needs Go 1\.99\.1, which is newer"):
        lock_task(make_task(tmp_path / "task", source=source))


def test_conditions_counts_and_mining(toolchain, tmp_path, text):
    folder = make_task(tmp_path / "task", source=SOURCE | NESTED | {"go.mod": text})
    assert "Go 1.21" in prompt_file.state_conditions(folder, write=False)[0]
    assert requests.of_task(loading.read(folder)).repository == "example.com/twice"
    commit(folder / "source", {})
    assert provenance.open_repository(folder / "source").module(toolchain) == "example.com/twice"


def test_a_solution_needs_no_go_mod_of_its_own_for_a_new_spelling(text):
    text = text.replace("./far/../near/", "./near")
    base = encoded({"go.mod": USUAL})
    assert source_keys(base, encoded({"go.mod": text}), "m", None) == {}
    newer = text.replace("1.21.3", "1.22")
    assert source_keys(base, encoded({"go.mod": newer}), "m", None) == {"go_mod": newer}


def test_a_solution_may_mend_a_go_mod_that_go_refuses():
    base = encoded({"go.mod": USUAL + "require\n"})
    assert source_keys(base, encoded({"go.mod": USUAL}), "m", None) == {"go_mod": USUAL}


def test_builds(tmp_path, text):
    app = {
        "app/go.mod": text.replace("./", "../", 1),
        "app/main.go": go("func main() { println(near.Name) }", "example.com/near", package="main"),
    }
    commit(tmp_path, NESTED | app | {"tool.toml": recipe(module="app")})
    result = riido_json("build", "tool.toml", "--out", "out", cwd=tmp_path, expect=0)
    assert [path.rpartition("/")[2] for path in result["executables"]] == ["twice"]


def test_a_warm_verdict_does_not_ask_again(tmp_path, monkeypatch):
    task = lock_task(make_task(tmp_path / "task", settings='language = "toolchain"'))
    monkeypatch.setattr(go_mod, "read", pytest.fail)
    monkeypatch.setattr(go_mod, "with_language", pytest.fail)
    assert Verifier(task).verify(patch({"twice.go": double(result="n + n")})).status == "accepted"
