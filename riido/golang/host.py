"""Run the go command outside the sandbox, for the two jobs that need the user's own settings.

It fetches modules through the user's proxy, and it tells what those settings are. It never builds.
"""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import CompletedProcess

from riido.core.system import process
from riido.golang import faults
from riido.sandbox import Limits


def _run(go: Path | str, args: Sequence[str], cwd: Path, env: Mapping[str, str]) -> CompletedProcess[bytes]:
    # Under root the sandbox reads as another user, so all must be able to read what is fetched.
    return process.run([go, *args], env={**os.environ, **env}, cwd=cwd, check=False, umask=0o022)


def fetch(
    go: Path | str, args: Sequence[str], *, cwd: Path, scratch: Path, into: Path, env: Mapping[str, str]
) -> CompletedProcess[bytes]:
    """Run a command that downloads to the module cache `into`. The user's own caches stay untouched.

    Raises `Unavailable` if it fails and the machine may be why.
    """
    own = {
        "GO111MODULE": "on",
        "GOCACHE": f"{scratch}/.gocache",
        "GOFLAGS": "-modcacherw",
        "GOMODCACHE": str(into),
        "GOPATH": f"{scratch}/.gopath",
        "GOTOOLCHAIN": "local",
        "GOWORK": "off",
    }
    done = _run(go, args, cwd, {**own, **env})
    if done.returncode:
        faults.require_sound_machine(Limits())
    return done


def settings(names: Sequence[str]) -> dict[str, str] | None:
    """What the user's `go env` gives for each name. None if there is no go command that answers."""
    go = process.find_program("go")
    if go is None:
        return None
    done = _run(go, ["env", "-json", *names], Path("/"), {"GOPROXY": "off"})
    try:
        answer = json.loads(done.stdout)
        return {name: str(answer[name]) for name in names}
    except (ValueError, KeyError, TypeError):
        return None
