"""Have the go command fetch modules, and tell why it could not.

The caller's proxy settings apply, but `go.sum` or the task's own sum decides what is taken.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from riido.core import cache, files, records
from riido.core.errors import Refusal, RiidoError, Unavailable
from riido.core.text import excerpt
from riido.golang import command, host
from riido.golang.modules.module_tree import Pins
from riido.golang.toolchain.releases import Toolchain

USERS_PROXY: Mapping[str, str] = {}
# No other try or proxy mends these. The last is the version that `go mod tidy` writes for a folder.
_BAD_MODULE_FILES = re.compile(
    r"errors parsing (?:\S*/)?go\.(?:mod|work)|malformed go\.sum|malformed module path"
    r"|listed in go\.work file|appears multiple times in workspace|conflicting replacements"
    r"|used for two different module paths|module declares its path as"
    r"|replacement directory|\(replaced by [./]|-00010101000000-0{12}"
)
_NO_SUCH_VERSION = re.compile(r"(\S+)@\S+: .*(?:404 Not Found|410 Gone|no such file|unknown revision)")


def answers(printed: bytes) -> list[dict[str, Any]]:
    """What `go mod download -json` says of each module. `go help mod download` gives the keys."""
    return records.parse(command.as_json_array(printed), list[dict[str, Any]])


def _complaint(done: CompletedProcess[bytes]) -> str:
    if done.stderr:
        return excerpt(done.stderr)
    # With -json, the go command reports a failure in its answer.
    with suppress(records.Invalid):
        for answer in answers(done.stdout):
            if "Error" in answer:
                return excerpt(answer["Error"])
    return excerpt(done.stdout)


def _failure(toolchain: Toolchain, said: str) -> RiidoError:
    """The go command exits with 1 for each of these, so only its words tell them apart."""
    if "checksum mismatch" in said:
        return Refusal("module_changed", f"a module differs from go.sum: {said}")
    if "requires go >=" in said and "but go.work lists" not in said:
        return Refusal("needs_newer_go", f"the module needs a newer Go than {toolchain.release}: {said}")
    if _BAD_MODULE_FILES.search(said):
        remedy = "Correct that file. The source must hold each folder that a `replace` or a `use` names."
        return Refusal("invalid_module", said, remedy)
    return Unavailable("module_unavailable", f"cannot fetch a module: {said}", "Connect to the network once.")


def fetch(
    toolchain: Toolchain, args: Sequence[str], cwd: Path, into: Path, proxy: Mapping[str, str]
) -> bytes:
    """`proxy` takes the place of the user's own settings."""
    env = {
        "GOEXPERIMENT": "none",
        "GOFLAGS": "-mod=mod -modcacherw",
        # The go command fetches as many files at once as this, and mostly waits for each.
        "GOMAXPROCS": "16",
        "GOROOT": str(toolchain.root),
        "GOSUMDB": "off",
        **proxy,
    }
    done = host.fetch(toolchain.root / "bin/go", args, cwd=cwd, scratch=cwd, into=into, env=env)
    if done.returncode:
        raise _failure(toolchain, _complaint(done))
    return done.stdout


def download(toolchain: Toolchain, pins: Pins, into: Path, proxy: Mapping[str, str]) -> list[dict[str, Any]]:
    """Fetch all that these files require."""
    with cache.scratch() as folder:
        files.write_tree(folder, pins.files)
        settings = dict(proxy)
        if pins.root.is_workspace:
            # A workspace takes no -mod=mod.
            settings |= {"GOWORK": f"{folder}/{pins.root.named('go.work')}", "GOFLAGS": "-modcacherw"}
        try:
            return answers(
                fetch(toolchain, ["mod", "download", "-json"], folder / pins.root.folder, into, settings)
            )
        except Unavailable as error:
            missing = _NO_SUCH_VERSION.search(error.message)
            if missing and missing[1] in pins.members:
                remedy = f"Require a published version of {missing[1]}, or `replace` that one by its folder."
                raise Refusal("invalid_module", error.message, remedy) from error
            raise
