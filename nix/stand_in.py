"""Real Nix with a private store, and a stand-in for nixpkgs made of this machine's programs."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from riido.core import files
from riido.core.errors import Unavailable
from riido.core.system import process

ROOT = Path(__file__).parent.parent
SYSTEM = f"{os.uname().machine}-linux"
# Each is an attribute of `python3Packages` in nixpkgs. Look a new one up there before adding it.
_LIBRARIES = (
    "blake3",
    "fastapi",
    "genai-prices",
    "jinja2",
    "markdown-it-py",
    "nox",
    "pathspec",
    "prometheus-client",
    "pydantic",
    "rich",
    "shtab",
    "tomli-w",
    "uvicorn",
)
_UTILITIES = ("bash", "cat", "env", "mktemp", "rm", "sh", "sha256sum")
_SETTINGS = """
experimental-features = nix-command flakes
substituters =
flake-registry = {folder}/registry.json
build-users-group =
sandbox = true
sandbox-fallback = false
sandbox-paths = /usr /bin /lib /lib64? {python} {folder}/downloads
fsync-metadata = false
max-jobs = auto
warn-dirty = false
"""


def _program(name: str) -> str:
    if path := process.find_program(name):
        return path
    raise Unavailable("program_missing", f"{name} is not on PATH", "On Debian, Nix is the package nix-bin.")


def _installed_paths(name: str) -> Iterator[str]:
    """What a library and its requirements have put in site-packages."""
    library = metadata.distribution(name)
    for top in {path.parts[0] for path in library.files or ()} - {"..", "__pycache__"}:
        yield str(library.locate_file(top))
    for requirement in map(Requirement, library.requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield from _installed_paths(requirement.name)


class Nix:
    """All that it writes is below `folder`. A file in `downloads` stands for the download of that name."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.downloads = files.make_folder(folder / "downloads")
        shutil.copytree(ROOT / "nix/nixpkgs", folder / "nixpkgs")
        files.write_new(folder / "registry.json", b'{"version": 2, "flakes": []}')
        files.write_new(folder / "nix.conf", _SETTINGS.format(folder=folder, python=sys.base_prefix).encode())
        self._host = {
            "downloads": str(self.downloads),
            "libraries": {name: sorted(set(_installed_paths(name))) for name in _LIBRARIES},
            "programs": {name: _program(name) for name in ("bwrap", "git", *_UTILITIES)},
            "python": os.path.realpath(sys.executable),
            "sitePackages": f"lib/python{sysconfig.get_python_version()}/site-packages",
            "utilities": _UTILITIES,
        }
        self.substitute({})

    def substitute(self, hashes: Mapping[str, str]) -> None:
        """Where the flake asks for a download with one hash, hold the local file to another."""
        (self.folder / "nixpkgs/host.json").write_text(json.dumps(self._host | {"substitutedHashes": hashes}))

    def _environment(self) -> dict[str, str]:
        private = {
            "NIX_CONF_DIR": str(self.folder),
            "NIX_CONFIG": "",
            "NIX_LOG_DIR": f"{self.folder}/log",
            "NIX_REMOTE": "local",
            "NIX_STATE_DIR": f"{self.folder}/state",
            "NIX_STORE_DIR": f"{self.folder}/store",
            "NIX_USER_CONF_FILES": "",
            # Nix needs a name, which a container's user may lack.
            "USER": "riido",
            "XDG_CACHE_HOME": f"{self.folder}/cache",
        }
        return {**os.environ, **private}

    def add_fixed(self, path: Path) -> None:
        """Add a file to the store, as the flake tells its users to."""
        process.run([_program("nix-store"), "--add-fixed", "sha256", path], env=self._environment())

    def run(
        self, command: str, *args: str, env: Mapping[str, str] = {}, locked: bool = False, quiet: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Run `nix COMMAND` in the repository. With `locked`, nixpkgs is flake.lock's, and is not fetched."""
        nixpkgs = ["--override-input", "nixpkgs", f"path:{self.folder}/nixpkgs", "--no-write-lock-file"]
        argv = [_program("nix"), *command.split(), "--offline"]
        argv += [*(["--no-update-lock-file"] if locked else nixpkgs), *args]
        return subprocess.run(
            argv, cwd=ROOT, env={**self._environment(), **env}, capture_output=quiet, text=True
        )
