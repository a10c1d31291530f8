"""The flake under real Nix. Its shells and its app, which need a whole toolchain, are run by nix/check.py."""

import hashlib
import io
import json
import re
import subprocess
import tarfile
import tomllib

import pytest

from nix.stand_in import SYSTEM, Nix
from riido.core import files
from riido.golang.toolchain import pins
from tests.support import ROOT

PLATFORMS = {"x86_64-linux": "linux-amd64", "aarch64-linux": "linux-arm64"}
SCRIPT = b"#!/bin/sh\necho pinned\n"


@pytest.fixture(scope="module")
def nix(tmp_path_factory):
    made = Nix(tmp_path_factory.mktemp("nix"))
    yield made
    files.remove_tree(made.folder)


def answer(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def downloads(nix, output):
    derivations = answer(nix.run("show-derivation", "--recursive", f".#{output}")).values()
    return {d["env"]["name"]: d["env"]["outputHash"] for d in derivations if "outputHash" in d["env"]}


def pinned(nix, **arguments):
    """Build what lib.pinProgram makes of these arguments."""
    given = " ".join(
        f'{name} = "{value}";' for name, value in {"name": "tool", "version": "1", **arguments}.items()
    )
    return built(nix, f"riido.lib.{SYSTEM}.pinProgram {{ {given} }}")


def built(nix, expression):
    function = f"lib: let riido = {{ inherit lib; }}; in ({expression}).drvPath"
    derivation = answer(nix.run("eval", "--json", ".#lib", "--apply", function))
    return nix.run("build", "--json", "--no-link", "--print-build-logs", derivation)


def test_the_lock_is_the_flakes_own(nix):
    locked = answer(nix.run("flake metadata", "--json", ".", locked=True))["locks"]
    assert locked == json.loads((ROOT / "flake.lock").read_text())


@pytest.mark.parametrize("system", PLATFORMS)
def test_each_shell_asks_for_the_tables_archives_and_nothing_else(nix, system):
    platform = PLATFORMS[system]
    table = {
        f"{name}.{platform}.tar.gz": pin[platform].archive for name, pin in pins.table().releases.items()
    }
    assert downloads(nix, f"devShells.{system}.default") == table
    for output in f"devShells.{system}.go1_27_3", f"packages.{system}.default":
        assert list(downloads(nix, output)) == [f"go1.27.3.{platform}.tar.gz"]


def test_the_default_shells_go_is_1_27_1(nix):
    path = answer(nix.run("eval", "--json", f".#devShells.{SYSTEM}.default.PATH"))
    assert "-go1.27.1-" in path and "-go1.27.3-" not in path


@pytest.mark.parametrize("system", PLATFORMS)
def test_each_agent_is_pinned_by_its_tables_hash(nix, system):
    for name, program in tomllib.loads((ROOT / "riido/experiments/agents/programs.toml").read_text()).items():
        (digest,) = downloads(nix, f"packages.{system}.{name}").values()
        assert digest == program["platforms"][PLATFORMS[system]]["archive"]


def test_an_agent_that_is_not_in_the_store_says_how_to_fetch_it(nix):
    done = nix.run("build", "--no-link", "--print-build-logs", ".#codex")
    assert done.returncode and "npm pack @openai/codex@" in done.stderr
    assert "nix-store --add-fixed sha256 openai-codex-" in done.stderr


def test_the_package_has_the_servers_libraries(nix):
    derivations = answer(nix.run("show-derivation", "--recursive", ".#riido")).values()
    (python,) = (each["env"] for each in derivations if each["env"]["name"] == "python3-env")
    for library in "fastapi", "prometheus_client", "uvicorn":
        assert f"/{library}'" in python["script"]


def test_a_go_archive_with_another_hash_is_refused(nix):
    (nix.downloads / f"go1.27.3.{PLATFORMS[SYSTEM]}.tar.gz").write_bytes(b"another")
    done = nix.run("build", "--no-link", ".#go1_27_3")
    assert done.returncode and "hash mismatch" in done.stderr


def test_a_pinned_program_runs_and_another_is_refused(nix):
    with tarfile.open(nix.downloads / "tool-1.0.tgz", "w:gz") as archive:
        member = tarfile.TarInfo("package/bin/run")
        member.size = len(SCRIPT)
        archive.addfile(member, io.BytesIO(SCRIPT))
    (nix.downloads / "tool").write_bytes(SCRIPT)
    own, whole = (
        hashlib.sha256((nix.downloads / name).read_bytes()).hexdigest() for name in ("tool", "tool-1.0.tgz")
    )
    packed = {
        "file": "tool-1.0.tgz",
        "sha256": whole,
        "executable": "package/bin/run",
        "executableSha256": own,
    }
    example = re.search("```nix(.*?)```", (ROOT / "docs/nix.md").read_text(), re.DOTALL)[1]
    assert "Get tool-1.0.tgz from its makers" in pinned(nix, **packed).stderr
    nix.add_fixed(nix.downloads / "tool-1.0.tgz")
    for done in (
        built(nix, example.replace("ARCHIVE_SHA256", whole).replace("x86_64-linux", SYSTEM)),
        pinned(nix, **packed),
        pinned(nix, url="https://example.com/tool", sha256=own),
    ):
        assert subprocess.check_output([f"{answer(done)[0]['outputs']['out']}/bin/tool"]) == b"pinned\n"
    assert "hash mismatch" in pinned(nix, url="https://example.com/tool", sha256="1" * 64).stderr
    assert "from its makers" in pinned(nix, **packed | {"sha256": "1" * 64}).stderr
    assert "package/bin/run: FAILED" in pinned(nix, **packed | {"executableSha256": "1" * 64}).stderr
