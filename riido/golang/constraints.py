"""The tags in build constraints, and the files that the go command builds (`go help buildconstraint`)."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache

from riido.core import cache, files
from riido.golang import command
from riido.golang.command import GoCommand
from riido.golang.facts.source_facts import describe_texts
from riido.golang.gocache import BuildCache
from riido.golang.toolbox import Toolbox
from riido.golang.toolchain.releases import Toolchain

# Every GOOS and GOARCH of Go's internal/syslist.
PLATFORMS = frozenset(
    {
        "aix", "android", "darwin", "dragonfly", "freebsd", "hurd", "illumos", "ios", "js", "linux", "nacl",
        "netbsd", "openbsd", "plan9", "solaris", "wasip1", "windows", "zos",
        "386", "amd64", "amd64p32", "arm", "armbe", "arm64", "arm64be", "loong64", "mips", "mipsle", "mips64",
        "mips64le", "mips64p32", "mips64p32le", "ppc", "ppc64", "ppc64le", "riscv", "riscv64", "s390",
        "s390x", "sparc", "sparc64", "wasm",
    }
)  # fmt: skip
# The go command sets these itself. Some have a second part, as in `go1.21` and `amd64.v3`.
_OF_THE_TOOLS = ("unix", "cgo", "gc", "gccgo", "race", "msan", "asan", "boringcrypto", "goexperiment", "go1")
# By custom, these mark a file that no build takes, or one for another compiler or platform.
_NEVER_SET = ("ignore", "tinygo", "gopherjs", "appengine", "appenginevm")
_CONSTRAINT = re.compile(r"(?:go:build|\+build)\s(.*)")
_LIST = ("list", "-e", "-find", "-f={{if not .IgnoredGoFiles}}{{.Dir}}{{end}}")


def is_custom_tag(word: str) -> bool:
    """Whether it is a project's own tag, which a person would pass with -tags."""
    first_part = word.partition(".")[0]
    return first_part not in PLATFORMS and first_part not in _OF_THE_TOOLS and word not in _NEVER_SET


def _may_have_line(text: bytes) -> bool:
    return b"go:build" in text or b"+build" in text


def may_be_constrained(name: str, text: bytes) -> bool:
    """If not, every build of its folder takes the file, and nobody has to ask the go command."""
    stem = name.rpartition("/")[2].partition(".")[0]
    return _may_have_line(text) or not PLATFORMS.isdisjoint(stem.split("_")[1:])


def expressions(toolchain: Toolchain, texts: Mapping[str, bytes]) -> dict[str, str]:
    """The text of the constraint, such as `linux && !purego`, for each Go file that has one."""
    marked = {name: text for name, text in texts.items() if _may_have_line(text)}
    found = {}
    for name, file in describe_texts(Toolbox(toolchain), marked).items():
        lines = (_CONSTRAINT.match(directive.text) for directive in file.directives)
        if expression := " ".join(line[1] for line in lines if line):
            found[name] = expression
    return found


def custom_tags(expression: str) -> list[str]:
    return sorted(set(filter(is_custom_tag, re.findall(r"[\w.]+", expression))))


@lru_cache(32)
def _ask(toolchain: Toolchain, texts: tuple[tuple[str, bytes], ...], tags: frozenset[str]) -> set[str]:
    """Each file gets a folder of its own, so that nothing else about its package matters."""
    tree = {"go.mod": b"module constraints\n"}
    for number, (name, text) in enumerate(texts):
        tree[f"{number}/{name.rpartition('/')[2]}"] = text
    folders = [f"./{number}" for number in range(len(texts))]
    with cache.scratch() as folder:
        files.write_tree(folder / "module", tree)
        # It builds nothing, and opening the shared cache would take longer than the command.
        go = GoCommand(toolchain, folder / "module", BuildCache(files.make_folder(folder / "gocache")))
        job = go.job([*_LIST, f"-tags={','.join(tags)}", *folders], env={"CGO_ENABLED": "1"})
        printed = command.must_run(job, "read build constraints").stdout.decode()
    numbers = [int(line.rpartition("/")[2]) for line in printed.split()]
    return {texts[number][0] for number in numbers}


def built(toolchain: Toolchain, texts: Mapping[str, bytes], tags: Collection[str]) -> set[str]:
    """Those of the Go files that the go command takes on this machine, with these tags and with cgo."""
    doubtful = {name: text for name, text in texts.items() if may_be_constrained(name, text)}
    found = texts.keys() - doubtful.keys()
    if doubtful:
        found |= _ask(toolchain, tuple(doubtful.items()), frozenset(tags))
    return found
