"""Compilers behind links, and in prefixes of their own. The session `condagcc` runs a real one."""

import os

import pytest

from riido import sandbox
from riido.core.errors import Unavailable
from riido.core.system.process import find_program
from riido.golang import c_tools
from riido.golang.testing import system
from tests.support import write

GCC = "/usr/bin/gcc"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Its `bin` is all of PATH."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bwrap").symlink_to(find_program("bwrap"))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin")
    return tmp_path


def script(path, text):
    write(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)
    return path


def compiler_says(*args):
    variables = c_tools.variables(None, ())
    job = sandbox.Job([variables["CC"], *args], c_tools.mounts(None, ()), variables, host_programs=True)
    outcome = sandbox.run(job)
    assert outcome.succeeded, outcome.stderr
    return outcome.stdout.decode()


def test_links_through_folders_that_the_sandbox_lacks_are_followed(home):
    (home / "run/generation").mkdir(parents=True)
    (home / "run/generation/compiler").symlink_to(os.path.realpath(GCC))
    (home / "run/current").symlink_to("generation")
    (home / "bin/cc").symlink_to("../run/current/compiler")
    assert (c_tools.compiler_name(), c_tools.mounts("cc", ())) == ("cc", [])
    assert "linux" in compiler_says("-dumpmachine")
    assert system.place(["cc"]).links == {"/riido/bin/cc": os.path.realpath(GCC)}


def test_a_link_to_ccache_is_passed_over(home, monkeypatch):
    (home / "lib/gcc").mkdir(parents=True)
    (home / "bin/gcc").symlink_to(script(home / "bin/ccache", "exit 1"))
    with pytest.raises(Unavailable, match="need a C compiler"):
        c_tools.c_compiler()
    monkeypatch.setenv("PATH", f"{home}/bin:/usr/bin")
    assert c_tools.c_compiler() == GCC


def test_a_script_in_a_home_does_not_make_it_a_prefix(home):
    script(home / "bin/gcc", f'exec {GCC} "$@"')
    with pytest.raises(Unavailable, match="need a C compiler"):
        c_tools.c_compiler()


def test_of_a_prefix_the_sandbox_sees_only_what_compiles(home, monkeypatch):
    prefix = home / "conda"
    shown = ["include/a.h", "lib/gcc/cc1", "x86_64-conda-linux-gnu/sysroot/b.h"]
    private = [".condarc", "../.netrc", "envs/other/bin/c", "lib/python3.12/site-packages/riido/contract"]
    write(prefix, dict.fromkeys([*shown, *private], ""))
    (prefix / "lib64").symlink_to(home)
    (prefix / "lib/python3.1").symlink_to("python3.12")
    (home / "bin/gcc").symlink_to(script(prefix / "bin/triple-gcc", f"find {home} -type f"))
    assert set(compiler_says().split()) == {f"{prefix}/{name}" for name in [*shown, "bin/triple-gcc"]}
    assert system.place(["gcc"]).mounts == c_tools.mounts("gcc", ())

    monkeypatch.setenv("PATH", f"{home}/bin:/usr/bin")
    assert (c_tools.c_compiler(), c_tools.mounts(None, ())) == (GCC, [])
