"""The user's tools and caches, as a `verify:` command sees them.

Folders and variables are let in by name, so the home folder, the working tree and the environment
stay out as wholes. Within what is let in, files that are named like credentials are covered over.
"""

import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import tomli_w

from riido.adopt.checks import allowlists
from riido.core import git
from riido.core.errors import Refusal
from riido.core.text import without_logins
from riido.golang import host
from riido.sandbox import Mount, allowances

_SYSTEM_PREFIXES = tuple(f"{folder}/" for folder in allowlists.SYSTEM)
_CREDENTIAL = re.compile(
    r"(?i)\.env(rc|\..*)?|(?!go\.env).*\.env|\.?(netrc|npmrc|pypirc|pgpass|yarnrc.*)|pip\.(conf|ini)|auth\.json|settings\.xml"
    r"|\.(git|ssh|aws|gnupg|docker|kube|config)|id_(rsa|dsa|ecdsa|ed25519).*|.*\.(pem|key|p12|pfx|jks|kdbx)"
    r"|(.*[._-])?(credential|secret|token|password|api[_-]?key)s?(\.(json|toml|ya?ml|txt|ini|conf))?"
)


def _existing(folder: Path, *patterns: str) -> list[Path]:
    found: list[Path] = []
    for pattern in patterns:
        found += filter(os.path.exists, folder.glob(pattern))
    return found


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []


def _is_program(path: str | Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _is_in_system(path: str | Path) -> bool:
    return str(path).startswith(_SYSTEM_PREFIXES)


def _is_credential(entry: os.DirEntry[str]) -> bool:
    if not _CREDENTIAL.fullmatch(entry.name) or entry.is_symlink():
        return False
    # A package or a program may well be called `token`.
    is_code = "." not in entry.name and (entry.is_dir() or _is_program(entry.path))
    return not is_code


def _home() -> Path:
    home = Path(os.path.expanduser("~"))
    is_usable = home.is_absolute() and len(home.parts) > 1
    return home if is_usable else Path("/tmp/home")


def _dependency_folders(repository: Path) -> Iterator[Path]:
    untracked = git.git(repository, "ls-files", "--others", "--directory", "-z").stdout
    for name in untracked.split(b"\0")[:-1]:
        path = repository / os.fsdecode(name)
        has_known_name = allowlists.DEPENDENCIES.fullmatch(path.name) and os.path.isdir(path)
        if has_known_name or os.path.isfile(path / "pyvenv.cfg"):
            yield path


def _python_behind(virtual_environment: Path) -> Path | None:
    """The folder of the interpreter that it was made from. None if it is no virtual environment."""
    with suppress(OSError, ValueError):
        if found := re.search(r"(?m)^home = (/.*)$", (virtual_environment / "pyvenv.cfg").read_text()):
            return Path(found[1])
    return None


def _linked_programs(folder: Path) -> Iterator[Path]:
    """The programs outside the system's folders that these links lead to, in one step or in the end."""
    for entry in _entries(folder):
        if not entry.is_symlink():
            continue
        first_step = os.path.normpath(os.path.join(folder, os.readlink(entry)))
        for target in first_step, os.path.realpath(entry):
            if not _is_in_system(target) and _is_program(target):
                yield Path(target)


def _cargo_settings(path: Path) -> bytes:
    """Cargo's config.toml, without tokens and logins."""
    settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    kept = {name: settings[name] for name in allowlists.CARGO_TABLES if name in settings}
    kept["registries"] = {}
    for name, registry in settings.get("registries", {}).items():
        if "index" in registry:
            kept["registries"][name] = {"index": registry["index"]}
    return without_logins(tomli_w.dumps(kept)).encode()


class HostTools:
    """`env`, `scratch`, `files` and `mounts` are for a sandbox's job."""

    def __init__(self, repository: Path, paths: Sequence[Path] = (), variables: Sequence[str] = ()) -> None:
        """`paths` and `variables` are what the user lets in besides."""
        self._repository = repository
        self._home = _home()
        self._shown: set[Path] = set()
        self._searched: set[Path] = set()
        self._covered: set[Path] = set()
        self.scratch = [str(self._home)]
        self.files: dict[str, bytes] = {}
        # The user's own build cache, if there is one.
        self.go_cache: Path | None = None
        self.env = {name: value for name, value in os.environ.items() if allowlists.VARIABLES.fullmatch(name)}
        self.env.update(HOME=str(self._home), NO_COLOR="1", UV_NO_SYNC="1", npm_config_offline="true")
        self.env.setdefault("PATH", os.defpath)

        self._add_dependencies()
        self._add_installed()
        self._add_go()
        self._add_rust()
        # A variable that the user names is added after this, with any login that it holds.
        self.env = {name: without_logins(value) for name, value in self.env.items()}
        self._add_named(paths, variables)

    def _is_too_wide(self, path: Path) -> bool:
        """Whether it holds a folder that must stay private, or is part of the system's state."""
        real = path.resolve()
        home = self._home
        private = (home, home / ".local/share", home / ".config", self._repository, Path("/etc"))
        if any(folder.resolve().is_relative_to(real) for folder in private):
            return True
        return any(real.is_relative_to(folder) for folder in allowlists.NEVER)

    def _show(self, *paths: Path, in_repository: bool = False) -> None:
        for path in paths:
            is_wanted = in_repository or not path.is_relative_to(self._repository)
            if is_wanted and os.path.exists(path) and not self._is_too_wide(path):
                self._shown.add(path)
                self._cover_credentials(path)

    def _cover_credentials(self, folder: Path) -> None:
        self._covered.update(Path(entry) for entry in _entries(folder) if _is_credential(entry))

    def _add_dependencies(self) -> None:
        for folder in _dependency_folders(self._repository):
            self._show(folder, in_repository=True)
            self._add_programs(folder / "bin")
            self.scratch += map(str, _existing(folder, *allowlists.WRITABLE_IN_DEPENDENCIES))

    def _add_installed(self) -> None:
        for folder in os.get_exec_path():
            if os.path.isabs(folder):
                self._add_programs(Path(os.path.normpath(folder)))
        for name in allowlists.INSTALLATION_VARIABLES:
            if os.path.isabs(self.env.get(name, "")):
                self._add_programs(Path(self.env[name], "bin"))
        self._show(*_existing(Path("/etc"), *allowlists.IN_ETC))
        self._show(*_existing(self._home, *allowlists.IN_HOME))
        self._cover_credentials(Path("/usr/etc"))
        self._cover_credentials(Path("/usr/local/etc"))

    def _add_programs(self, folder: Path) -> None:
        """Show a folder of programs, the installation around it, and those that its links lead to."""
        if folder in self._searched or not os.path.isdir(folder) or self._is_too_wide(folder):
            return
        self._searched.add(folder)
        self._show(folder)
        self._add_programs(folder.resolve())
        if python := _python_behind(folder.parent):
            self._add_programs(python)
        self._show(*self._installation_around(folder))
        for program in _linked_programs(folder):
            if program.parent.name == "bin":
                self._add_programs(program.parent)
            elif not _CREDENTIAL.fullmatch(program.name):
                self._show(program)

    def _installation_around(self, programs: Path) -> list[Path]:
        prefix = programs.parent
        if programs.name == "shims":
            return _existing(prefix, *allowlists.BESIDE_SHIMS)
        if programs.name != "bin":
            return []
        if _existing(prefix, *allowlists.MARKS_OF_A_KIT):
            return [prefix]
        if _is_in_system(programs):
            return []
        if self._is_too_wide(prefix):
            return _existing(prefix, *allowlists.BESIDE_BIN)
        return _existing(prefix, *allowlists.BESIDE_BIN, *allowlists.BESIDE_BIN_OUTSIDE_HOME)

    def _add_go(self) -> None:
        # The go command finds its own folder through /proc.
        also = () if allowances.here().proc else ("GOROOT",)
        settings = host.settings((*allowlists.GO_SETTINGS, *also))
        if settings is None:
            return
        build_cache = Path(settings.pop("GOCACHE"))
        if build_cache.is_absolute() and build_cache.is_dir():
            self.go_cache = build_cache
        self.env.update(settings, GOPROXY="off")
        modules = Path(settings["GOMODCACHE"])
        first_gopath = settings["GOPATH"].partition(":")[0]
        self._show(modules, Path(first_gopath, "pkg/sumdb"))
        # Clones remember their address, which may hold a token.
        self._covered.update(_existing(modules, "cache/vcs"))

    def _folder_from(self, variable: str, default_in_home: str) -> Path:
        return Path(os.path.abspath(self.env.get(variable) or self._home / default_in_home))

    def _add_rust(self) -> None:
        cargo = self._folder_from("CARGO_HOME", ".cargo")
        if not os.path.isdir(cargo) or self._is_too_wide(cargo):
            return
        # Cargo writes a lock at the top of its folder, beside its credentials.
        self.scratch.append(str(cargo))
        self.env["CARGO_NET_OFFLINE"] = "true"
        self._show(*_existing(cargo, "bin", "registry", "git"))
        self._show(*_existing(self._folder_from("RUSTUP_HOME", ".rustup"), "toolchains", "settings.toml"))
        settings = cargo / "config.toml"
        with suppress(OSError, ValueError):
            self.files[str(settings)] = _cargo_settings(settings)

    def _add_named(self, paths: Sequence[Path], variables: Sequence[str]) -> None:
        for given in paths:
            path = Path(os.path.abspath(given))
            if not path.exists() or self._is_too_wide(path):
                message = f"{path} is missing, or holds the home folder, the repository or the system's state"
                raise Refusal("bad_mount", message, "Name the file or folder that the command needs.")
            self._show(path, in_repository=True)
        for name in variables:
            if name not in os.environ:
                raise Refusal("bad_variable", f"the variable {name} is not set", "Export it first.")
            self.env[name] = os.environ[name]

    def _is_seen_through_parent(self, path: Path) -> bool:
        """Whether the nearest mount above shows the host's files, rather than a folder of riido's."""
        for parent in path.parents:
            if parent == self._repository or str(parent) in self.scratch:
                return False
            if parent in self._shown or str(parent) in allowlists.SYSTEM:
                return True
        return False

    def mounts(self, empty_file: Path, empty_folder: Path) -> list[Mount]:
        """What is shown, and then what covers the credentials in it."""
        mounts = []
        for path in sorted(self._shown):
            if not self._is_seen_through_parent(path) and str(path) not in allowlists.SYSTEM:
                mounts.append(Mount(path.resolve(), str(path)))
        for path in sorted(self._covered - self._shown):
            if self._is_seen_through_parent(path):
                mounts.append(Mount(empty_folder if path.is_dir() else empty_file, str(path)))
        return mounts
