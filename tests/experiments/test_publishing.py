import subprocess

import pytest

from riido.experiments import example
from riido.experiments.ledger import publishing
from riido.golang.toolchain import releases
from tests import support


@pytest.mark.parametrize(
    ("name", "built"),
    [("evidence/out", True), ("_evidence/out", False), ("testdata/out", False), ("mine/results", False)],
)
def test_the_module_that_would_build_published_tests_is_the_one_that_go_names(tmp_path, name, built):
    example.copy(tmp_path / "mine")
    tree = {
        "go.mod": "module m\n",
        "m.go": "package m\n",
        f"{name}/tasks/t/contract/a_test.go": "package a\n",
    }
    support.write(tmp_path, tree)
    go = [releases.find().root / "bin/go", "list", "./..."]
    packages = subprocess.run(go, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert ("contract" in packages) == built
    assert publishing.module_that_builds(tmp_path / name) == (tmp_path if built else None)
