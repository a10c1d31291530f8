"""What runtime/debug.ReadBuildInfo shows in a test binary (setBuildInfo, in cmd/go/internal/load)."""

from collections.abc import Iterable

from riido.core.records.circumstance import host_platform
from riido.golang.build.listing import ListedModule, ListedPackage
from riido.golang.build.settings import BuildSettings

# Each architecture's default level, since the go command is given none.
_LEVELS = {"amd64": "GOAMD64=v1", "arm64": "GOARM64=v8.0"}
_C_FLAGS = ("CGO_CFLAGS=", "CGO_CPPFLAGS=", "CGO_CXXFLAGS=", "CGO_LDFLAGS=")


def _module(word: str, module: ListedModule) -> str:
    start = f"{word}\t{module.path}\t{module.version or '(devel)'}"
    if module.replace:
        return f"{start}\n{_module('=>', module.replace)}\n"
    return f"{start}\t{module.sum}\n"


def _settings(settings: BuildSettings, godebug: str) -> list[str]:
    system, _, architecture = host_platform().partition("-")
    found = ["-buildmode=exe", "-compiler=gc"]
    if settings.race:
        found.append("-race=true")
    if settings.tags:
        found.append(f"-tags={','.join(settings.tags)}")
    if godebug:
        found.append(f"DefaultGODEBUG={godebug}")
    if settings.uses_c:
        found += ["CGO_ENABLED=1", *_C_FLAGS]
    else:
        found.append("CGO_ENABLED=0")
    found += [f"GOARCH={architecture}", f"GOOS={system}"]
    if architecture in _LEVELS:
        found.append(_LEVELS[architecture])
    return found


def text(main: ListedPackage, linked: Iterable[ListedPackage], settings: BuildSettings) -> str:
    modules = {package.module.path: package.module for package in linked if package.module}
    lines = [f"path\t{main.import_path}\n"]
    if main.module:
        modules.pop(main.module.path, None)
        lines.append(_module("mod", main.module))
    lines += [_module("dep", modules[path]) for path in sorted(modules)]
    lines += [f"build\t{setting}\n" for setting in _settings(settings, main.godebug)]
    return "".join(lines)
