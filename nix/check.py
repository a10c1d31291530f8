"""`nox -s nix`: run the flake with real Nix, where nixpkgs and Go's download site cannot be reached.

The Go archive is made from the installed toolchain, so its own hash is not the pinned one. Its
executables and its identity are, and those are checked.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from subprocess import CompletedProcess

from stand_in import SYSTEM, Nix

from riido import __version__
from riido.cli.boundary import guarded
from riido.core import cache, files
from riido.core.digests import sha256_file
from riido.core.records.circumstance import host_platform
from riido.core.system import process
from riido.golang.toolchain import pins, releases

RELEASE = pins.table().default
NAME = RELEASE.replace(".", "_")
# The shell starts without the caller's PATH and libraries, but with the module proxy and riido's cache.
SHELL = (f".#{NAME}", *(f for name in ("PATH", "PYTHONPATH", "VIRTUAL_ENV") for f in ("--unset", name)), "-c")
_started = time.monotonic()


def expect(claim: str, holds: bool, done: CompletedProcess[str]) -> None:
    print(f"{'ok    ' if holds else 'FAILED'} {time.monotonic() - _started:5.1f} s  {claim}", flush=True)
    if not holds:
        sys.exit(f"{done.stdout or ''}{done.stderr or ''}" or 1)


def offer_archive(nix: Nix, root: Path) -> None:
    """Lay a toolchain out as the official archive does. It is not compressed, which tar sees by itself."""
    archive = nix.downloads / f"{RELEASE}.{host_platform()}.tar.gz"
    layout = ["--transform", r"s,^\.,go,", "--transform", r"s,/_go\.mod$,/go.mod,", "--mode", "u+w"]
    process.run(["tar", "-cf", archive, "-C", root, *layout, "."])
    pinned = pins.table().releases[RELEASE][host_platform()].archive
    nix.substitute({pinned: sha256_file(archive).removeprefix("sha256:")})


def check_default_shell(nix: Nix) -> None:
    done = nix.run(
        "eval", "--json", f".#devShells.{SYSTEM}.default", "--apply", "s: [ s.drvPath s.RIIDO_GOROOTS ]"
    )
    holds = done.returncode == 0 and json.loads(done.stdout)[1].count("-go1.27.") == 2
    expect("the default shell evaluates, with both releases", holds, done)


def check_changed_archive(nix: Nix, root: Path) -> None:
    changed = nix.folder / "changed"
    files.write_tree(changed, {"bin/go": (root / "bin/go").read_bytes(), "bin/gofmt": b"changed"})
    offer_archive(nix, changed)
    done = nix.run("build", "--no-link", "--print-build-logs", f".#{NAME}")
    holds = done.returncode != 0 and "bin/go: OK" in done.stderr and "bin/gofmt: FAILED" in done.stderr
    expect("an archive with a changed gofmt does not build", holds, done)


def check_shell(nix: Nix, env: dict[str, str]) -> Path:
    """Returns the toolchain's folder in the store."""
    script = (
        "import importlib.util, shutil, riido.golang.toolchain.releases as t\n"
        "assert not importlib.util.find_spec('pip')\n"
        "print(t.find().root, *map(shutil.which, 'bwrap git go gofmt nox python riido'.split()), sep='\\n')"
    )
    done = nix.run("develop", *SHELL, "python", "-c", script, env=env)
    places = [Path(line) for line in done.stdout.splitlines()]
    holds = len(places) == 8 and all(place.is_relative_to(nix.folder / "store") for place in places)
    expect(f"the {NAME} shell has its own tools, the pinned Go, and a Python without pip", holds, done)
    done = nix.run("develop", *SHELL, "nox", "-s", "verify", env=env, quiet=False)
    expect("`nox -s verify` passes in it", done.returncode == 0, done)
    done = nix.run("run", ".", "--", "--version", env=env)
    expect("the app runs", done.stdout == f"riido {__version__}\n", done)
    return places[0]


def check_changed_store(nix: Nix, root: Path, env: dict[str, str]) -> None:
    gofmt = root / "bin/gofmt"
    gofmt.chmod(0o755)
    with gofmt.open("ab") as file:
        file.write(b"\0")
    done = nix.run("develop", *SHELL, "go", "version", env=env)
    holds = done.returncode != 0 and "bin/gofmt: FAILED" in done.stdout and "go version" not in done.stdout
    expect("with a changed gofmt in the store, the shell is not entered", holds, done)
    done = nix.run("run", ".", "--", "replay", "evidence/builds", env=env)
    holds = done.returncode != 0 and "is not the pinned build" in done.stdout + done.stderr
    expect("and the app replays nothing", holds, done)


def main() -> int:
    root, env = releases.find().root, {"RIIDO_CACHE": str(cache.root())}
    # A store's path may hold no space or link.
    folder = Path(tempfile.mkdtemp(prefix="riido-nix-", dir=os.path.realpath("/tmp")))
    try:
        nix = Nix(folder)
        check_default_shell(nix)
        check_changed_archive(nix, root)
        offer_archive(nix, root)
        check_changed_store(nix, check_shell(nix, env), env)
    finally:
        files.remove_tree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(guarded(main, as_json=False))
