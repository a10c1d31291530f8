"""Where a sandbox has no /proc, keep its lack from deciding a verdict or shaping a lock.

Only the lock, the source and the driver's events count here, and never what a test prints.
"""

import logging
import re
from collections.abc import Collection
from functools import partial

from riido.core.errors import Unavailable
from riido.core.text import printable
from riido.golang.testing.results import RunResults
from riido.golang.testing.surroundings import Surroundings
from riido.sandbox import allowances
from riido.verify.candidate_build import CandidateBuild

_log = logging.getLogger(__name__)
# The acts of driver/proc.go.txt. A dependency acts alone in its `init`, or in a goroutine of its own.
BY_MODULE, BY_DEPENDENCY = "module wants proc", "dependency wants proc"
# The watch knows the binary by its name in /proc, and so do the programs that are copies of it.
_NEEDS = {"process_files", "test_binary"}
# The driver sees neither the calls that these imports allow, nor other processes.
_DIRECT_IMPORTS = ("C", "syscall", "golang.org/x/sys/unix")
_DIRECT_CALLS = re.compile("|".join(re.escape(f'"{path}"') for path in _DIRECT_IMPORTS).encode())
_PATH = re.compile(rb"(?<![\w/.])(?:/proc/|/dev/fd/|/dev/std(?:in|out|err))[\w/%.*$-]*(?=[\s\"`'])")
_OWN_PATH = re.compile(rb"\bos\.Executable\(")


def applies() -> bool:
    return not allowances.here().proc


def require_for_needs(package: str, needs: Collection[str]) -> None:
    if not _NEEDS.isdisjoint(needs) and applies():
        raise allowances.no_proc(f"the tests of {package} need")


def looked_for(package: str, paths: Collection[str]) -> Unavailable:
    """The path is only logged: a candidate chooses it, and could put the tests' data there."""
    _log.debug("the tests of %s look for %s", package, min(paths))
    return allowances.no_proc(f"the tests of {package} look for a path that needs")


def require_unwanted(run: RunResults, act: str) -> None:
    """Even a run that passed proves nothing, since a test may check less when it finds no /proc."""
    if paths := run.subjects(act):
        raise looked_for(run.package, paths)


def require_unnamed(build: CandidateBuild, package: str) -> None:
    """For tests that start programs: they may hand one a path that their source names."""
    if applies() and build.mentions(package, _PATH):
        raise allowances.no_proc(f"the tests of {package} start programs, and their source names")


def require_for_setting_aside(reference: CandidateBuild, package: str, *, starts_programs: bool) -> None:
    """For a package in which some test did not pass with the reference."""
    if applies() and (starts_programs or reference.mentions(package, _DIRECT_CALLS)):
        raise allowances.no_proc(f"some tests of {package} do not pass with the reference, and may need")


def _unseen_uses(text: bytes, surroundings: Surroundings, *, calls_directly: bool) -> set[bytes]:
    if surroundings.start_anything:
        return {*_PATH.findall(text), *_OWN_PATH.findall(text)}
    return {*_PATH.findall(text)} if calls_directly else set()


def unseen_use(build: CandidateBuild, package: str, surroundings: Surroundings) -> Unavailable | None:
    """Where the driver cannot see, only a candidate's source tells that it adds a use of /proc."""
    for name, text in build.changes.items():
        if text and name.endswith(".go") and build.links_any(package, {name}):
            before = build.prepared.project.text_of(name) or b""
            imports = build.files[name].imports if name in build.files else []
            calls_directly = any(each.path in _DIRECT_IMPORTS for each in imports)
            uses = partial(_unseen_uses, surroundings=surroundings, calls_directly=calls_directly)
            if uses(text) - uses(before):
                return allowances.no_proc(f"the tests of {package} fail, and {printable(name)} uses")
    return None
