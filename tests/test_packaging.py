"""Installed outside the checkout, riido verifies a shipped task."""

import json
import subprocess
import sys

import pytest

from tests.support import ROOT

TASK = "go55-humanize-ordinal64-v2"


def built_wheel(folder):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, ROOT], check=True
    )
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("origin", [built_wheel, lambda _: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_an_installed_riido_verifies_a_shipped_task(tmp_path, origin):
    site = tmp_path / "site"
    install = ["pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-compile", "--target", site]
    subprocess.run([sys.executable, "-m", *install, origin(tmp_path)], check=True)
    code = f"import sys; sys.path[:0] = [{str(site)!r}]; import riido.cli.main as m; "
    code += f"assert {str(site)!r} in m.__file__; m.main()"
    argv = [
        sys.executable,
        "-c",
        code,
        "verify",
        TASK,
        site / f"riido/recipes/tasks/{TASK}/reference.patch",
        "--json",
    ]
    assert (
        json.loads(subprocess.run(argv, cwd=tmp_path, stdout=subprocess.PIPE).stdout)["status"] == "accepted"
    )
    assert (site / "riido/deploy/seccomp.json").read_bytes() == (ROOT / "deploy/seccomp.json").read_bytes()
    assert {path.name for path in (site / "bin").iterdir()} == {
        "riido",
        "riido-taskverify",
        "riido-propertyaudit",
    }
