"""The user's tools and caches, as a `verify:` command sees them.

Folders and variables are let in by name, so the home folder, the working tree and the environment
stay out as wholes. Within what is let in, files that are named like credentials are covered over.
"""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import tomli_w

from riido.core import git
from riido.core.errors import Refusal
from riido.golang import host
from riido.sandbox import Mount

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/etc/alternatives")
_IN_SYSTEM = tuple(f"{folder}/" for folder in _SYSTEM)
_NEVER = ("/proc", "/sys", "/dev", "/run/user", "/run/secrets")
_IN_ETC = (
    "fonts java* ld.so.conf* localtime maven mime.types os-release perl php protocols python* R services"
)
_IN_ETC += " ssl/certs/ca-certificates.crt ssl/openssl.cnf timezone"
# What an installation has beside its `bin` or `shims`. Its own settings are not among them.
_BESIDE_BIN = "bin sbin lib lib64 libexec include pyvenv.cfg"
_BESIDE_BIN_OUTSIDE_HOME = "share Cellar opt"
# A release of Go, of Java or of Maven is needed whole.
_MARKS_OF_A_KIT = "pkg/tool lib/jrt-fs.jar bin/m2.conf"
_BESIDE_SHIMS = "shims bin lib libexec plugins versions version installs pyenv.d rbenv.d"
_IN_HOME = """.cache/ms-playwright .cache/node/corepack .gradle/caches/modules-2 .local/lib .local/share/gem
    .local/share/uv/python .m2/repository .nuget/packages .pub-cache/hosted .tool-versions .volta/tools
    .cache/pypoetry/virtualenvs/* .local/share/virtualenvs/*"""
_DEPENDENCIES = re.compile(r"node_modules|\.?venv|vendor|deps|bower_components|__pypackages__|.*\.egg-info")
_VARIABLES = re.compile(
    r"PATH|LANG|LC_[A-Z]+|TZ|USER|LOGNAME|CC|CXX|(C|CXX|CPP|LD)FLAGS|CPATH|(LD_)?LIBRARY_PATH|PKG_CONFIG_PATH"
    r"|GO(ROOT|EXPERIMENT|DEBUG|WORK)|CGO_[A-Z]+|VIRTUAL_ENV|CONDA_PREFIX|PYTHONPATH"
    r"|(PY|RB|NOD)ENV_(ROOT|VERSION)|ASDF_(DATA_)?DIR|NODE_(PATH|ENV|OPTIONS)|VOLTA_HOME|JAVA_HOME"
    r"|GEM_(HOME|PATH)|DOTNET_ROOT|(CARGO|RUSTUP)_HOME|RUSTUP_TOOLCHAIN|RUSTFLAGS"
)
_CREDENTIAL = re.compile(
    r"(?i)\.env(rc|\..*)?|(?!go\.env).*\.env|\.?(netrc|npmrc|pypirc|pgpass|yarnrc.*)|pip\.(conf|ini)|auth\.json|settings\.xml"
    r"|\.(git|ssh|aws|gnupg|docker|kube|config)|id_(rsa|dsa|ecdsa|ed25519).*|.*\.(pem|key|p12|pfx|jks|kdbx)"
    r"|(.*[._-])?(credential|secret|token|password|api[_-]?key)s?(\.(json|toml|ya?ml|txt|ini|conf))?"
)
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/@\s]+@")


def _existing(folder: Path, patterns: str) -> Iterator[Path]:
    return (path for pattern in patterns.split() for path in folder.glob(pattern) if os.path.exists(path))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []


def _is_program(path: str | Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _is_below(path: Path, folders: Iterable[str | Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _dependency_folders(repository: Path) -> Iterator[Path]:
    untracked = git.git(repository, "ls-files", "--others", "--directory", "-z").stdout
    for name in untracked.split(b"\0")[:-1]:
        path = repository / os.fsdecode(name)
        if (_DEPENDENCIES.fullmatch(path.name) and os.path.isdir(path)) or os.path.isfile(
            path / "pyvenv.cfg"
        ):
            yield path


class Userland:
    def __init__(self, repository: Path, paths: Sequence[Path] = (), variables: Sequence[str] = ()) -> None:
        """`paths` and `variables` are what the user lets in besides."""
        home = Path(os.path.expanduser("~"))
        self._repository = repository
        self._home = home if home.is_absolute() and len(home.parts) > 1 else Path("/tmp/home")
        self._shown: set[Path] = set()
        self._searched: set[Path] = set()
        self._covered: set[Path] = set()
        self.scratch = [str(self._home)]
        self.files: dict[str, bytes] = {}
        self.go_cache: Path | None = None
        self.env = {name: value for name, value in os.environ.items() if _VARIABLES.fullmatch(name)}
        self.env |= {
            "HOME": str(self._home),
            "NO_COLOR": "1",
            "UV_NO_SYNC": "1",
            "npm_config_offline": "true",
        }
        self.env.setdefault("PATH", os.defpath)

        for folder in _dependency_folders(repository):
            self._show(folder, in_repository=True)
            self._add_programs(folder / "bin")
            # Tools keep their caches here, and stop if they cannot write.
            self.scratch += map(str, _existing(folder, ".cache .vite .vite-temp"))
        for entry in filter(os.path.isabs, os.get_exec_path()):
            self._add_programs(Path(os.path.normpath(entry)))
        for name in "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOROOT":
            if os.path.isabs(self.env.get(name, "")):
                self._add_programs(Path(self.env[name], "bin"))
        self._show(*_existing(Path("/etc"), _IN_ETC), *_existing(self._home, _IN_HOME))
        self._cover_in(Path("/usr/etc"), Path("/usr/local/etc"))
        self._add_go()
        self._add_rust()
        self.env = {name: _LOGIN_IN_URL.sub("", value) for name, value in self.env.items()}
        self._add_named(paths, variables)

    def _add_named(self, paths: Sequence[Path], variables: Sequence[str]) -> None:
        for path in (Path(os.path.abspath(path)) for path in paths):
            if not path.exists() or self._is_too_wide(path):
                message = f"{path} is missing, or holds the home folder, the repository or the system's state"
                raise Refusal("bad_mount", message, "Name the file or folder that the command needs.")
            self._show(path, in_repository=True)
        for name in variables:
            if name not in os.environ:
                raise Refusal("bad_variable", f"the variable {name} is not set", "Export it first.")
            self.env[name] = os.environ[name]

    def _is_too_wide(self, path: Path) -> bool:
        real = path.resolve()
        private = (
            self._home,
            self._repository,
            self._home / ".local/share",
            self._home / ".config",
            Path("/etc"),
        )
        return any(place.resolve().is_relative_to(real) for place in private) or _is_below(real, _NEVER)

    def _show(self, *paths: Path, in_repository: bool = False) -> None:
        for path in paths:
            wanted = in_repository or not path.is_relative_to(self._repository)
            if wanted and os.path.exists(path) and not self._is_too_wide(path):
                self._shown.add(path)
                self._cover_in(path)

    def _cover_in(self, *folders: Path) -> None:
        for entry in (entry for folder in folders for entry in _entries(folder)):
            # A package or a program may well be called `token`.
            if _CREDENTIAL.fullmatch(entry.name) and not entry.is_symlink():
                is_code = "." not in entry.name and (entry.is_dir() or _is_program(entry.path))
                self._covered.update(() if is_code else [Path(entry.path)])

    def _add_programs(self, folder: Path) -> None:
        """Show a folder of programs, the installation around it, and those that its links lead to."""
        if folder in self._searched or not os.path.isdir(folder) or self._is_too_wide(folder):
            return
        self._searched.add(folder)
        prefix = folder.parent
        self._show(folder)
        self._add_programs(folder.resolve())
        with suppress(OSError, ValueError):
            if base := re.search(r"(?m)^home = (/.*)$", (prefix / "pyvenv.cfg").read_text()):
                self._add_programs(Path(base[1]))
        if folder.name == "shims":
            self._show(*_existing(prefix, _BESIDE_SHIMS))
        elif folder.name == "bin" and any(_existing(prefix, _MARKS_OF_A_KIT)):
            self._show(prefix)
        elif folder.name == "bin" and not str(folder).startswith(_IN_SYSTEM):
            own = "" if self._is_too_wide(prefix) else _BESIDE_BIN_OUTSIDE_HOME
            self._show(*_existing(prefix, f"{_BESIDE_BIN} {own}"))
        for link in (entry.path for entry in _entries(folder) if entry.is_symlink()):
            step = os.path.normpath(os.path.join(folder, os.readlink(link)))
            outside = (name for name in (step, os.path.realpath(link)) if not name.startswith(_IN_SYSTEM))
            for target in map(Path, filter(_is_program, outside)):
                if target.parent.name == "bin":
                    self._add_programs(target.parent)
                elif not _CREDENTIAL.fullmatch(target.name):
                    self._show(target)

    def _add_go(self) -> None:
        names = ("GOMODCACHE", "GOCACHE", "GOPATH", "GOFLAGS", "GOPRIVATE", "GOSUMDB", "GOTOOLCHAIN")
        if (settings := host.settings(names)) is None:
            return
        modules, built = Path(settings["GOMODCACHE"]), Path(settings.pop("GOCACHE"))
        self.env |= settings | {"GOPROXY": "off"}
        self.go_cache = built if built.is_absolute() and built.is_dir() else None
        self._show(modules, Path(settings["GOPATH"].partition(":")[0], "pkg/sumdb"))
        # Clones remember their address, which may hold a token.
        self._covered.update(_existing(modules, "cache/vcs"))

    def _add_rust(self) -> None:
        cargo = Path(os.path.abspath(self.env.get("CARGO_HOME") or self._home / ".cargo"))
        if not os.path.isdir(cargo) or self._is_too_wide(cargo):
            return
        # Cargo writes a lock at the top of its folder, beside its credentials.
        self.scratch.append(str(cargo))
        self.env["CARGO_NET_OFFLINE"] = "true"
        rustup = Path(os.path.abspath(self.env.get("RUSTUP_HOME") or self._home / ".rustup"))
        self._show(*_existing(cargo, "bin registry git"), *_existing(rustup, "toolchains settings.toml"))
        with suppress(OSError, ValueError):
            settings = tomllib.loads((cargo / "config.toml").read_text(encoding="utf-8-sig"))
            kept: dict[str, object] = {
                name: settings[name] for name in ("alias", "profile", "source", "target") if name in settings
            }
            registries = settings.get("registries", {}).items()
            kept["registries"] = {
                name: {"index": value["index"]} for name, value in registries if "index" in value
            }
            self.files[str(cargo / "config.toml")] = _LOGIN_IN_URL.sub("", tomli_w.dumps(kept)).encode()

    def mounts(self, empty_file: Path, empty_folder: Path) -> list[Mount]:
        def is_visible(path: Path) -> bool:
            """Whether the nearest mount above shows the host's files, rather than a folder of riido's."""
            for parent in path.parents:
                if parent == self._repository or str(parent) in self.scratch:
                    return False
                if parent in self._shown or str(parent) in _SYSTEM:
                    return True
            return False

        shown = [path for path in sorted(self._shown) if not is_visible(path) and str(path) not in _SYSTEM]
        covered = [path for path in sorted(self._covered - self._shown) if is_visible(path)]
        return [
            *(Mount(path.resolve(), str(path)) for path in shown),
            *(Mount(empty_folder if path.is_dir() else empty_file, str(path)) for path in covered),
        ]
