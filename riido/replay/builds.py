"""Replay a build: read its inputs from their commits, build them again, and compare."""

from collections.abc import Iterable

from riido.builds import evidence, go_build
from riido.builds.builder import compare
from riido.builds.inputs import gather_as_recorded
from riido.builds.record import BUILD_FILE, RECORD_FILES, SCHEMA, BuildRecord, BuildToolchain
from riido.replay.comparing import require_same
from riido.replay.piece import Listing, Piece, ReplayMismatch, folders_with


def find(listing: Listing) -> Iterable[Piece]:
    return folders_with(listing, SCHEMA, RECORD_FILES)


def _is_another_toolchain(then: BuildToolchain, now: BuildToolchain) -> bool:
    """A toolchain that has the recorded name and other files is no other one: that is a mismatch."""
    return then.identity != now.identity and (then.release, then.platform) != (now.release, now.platform)


def _with_any_toolchain(build: BuildRecord) -> dict[str, object]:
    executables = [{"path": item.path, "modules": item.modules} for item in build.executables]
    return build.observation() | {"toolchain": None, "executables": executables}


def replay(piece: Piece, go: str | None) -> Iterable[str]:
    recorded = evidence.read(piece.path)
    then = recorded.toolchain
    inputs = gather_as_recorded(piece.repository(), recorded, go or then.release)
    now = inputs.toolchain_record
    with go_build.opened(inputs) as builder:
        rebuilt = builder.build().record
        if _is_another_toolchain(then, now):
            require_same(_with_any_toolchain(recorded), _with_any_toolchain(rebuilt), BUILD_FILE)
            used = f"{now.release} on {now.platform}, not {then.release} on {then.platform}"
            return [f"binary hashes not compared: built with {used}"]
        try:
            require_same(recorded.observation(), rebuilt.observation(), BUILD_FILE)
        except ReplayMismatch as error:
            if mismatch := compare(builder, recorded, rebuilt):
                raise ReplayMismatch(error.code, f"{error.message}\n{mismatch}") from error
            raise
    return []
