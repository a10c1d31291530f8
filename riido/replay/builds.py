"""Replay a build: read its inputs from their commits, build them again, and compare."""

from collections.abc import Iterable

from riido.builds import builder, evidence, inputs, workshop
from riido.builds.record import BUILD_FILE, RECORD_FILES, SCHEMA, Build
from riido.replay.piece import Listing, Mismatch, Piece, folders_with, require_same


def find(listing: Listing) -> Iterable[Piece]:
    return folders_with(listing, SCHEMA, RECORD_FILES)


def _with_any_toolchain(build: Build) -> dict[str, object]:
    executables = [{"path": item.path, "modules": item.modules} for item in build.executables]
    return build.observation() | {"toolchain": None, "executables": executables}


def replay(piece: Piece, go: str | None) -> Iterable[str]:
    recorded = evidence.read(piece.path)
    then = recorded.toolchain
    gathered = inputs.gather(
        piece.repository(), recorded.recipe_file, recorded.source.commit, go or then.release
    )
    now = gathered.go
    with workshop.opened(gathered) as shop:
        rebuilt = shop.build().build
        if then.identity != now.identity and (then.release, then.platform) != (now.release, now.platform):
            require_same(_with_any_toolchain(recorded), _with_any_toolchain(rebuilt), BUILD_FILE)
            used = f"{now.release} on {now.platform}, not {then.release} on {then.platform}"
            return [f"binary hashes not compared: built with {used}"]
        try:
            require_same(recorded.observation(), rebuilt.observation(), BUILD_FILE)
        except Mismatch as error:
            if mismatch := builder.compare(shop, recorded, rebuilt):
                raise Mismatch(error.code, f"{error.message}\n{mismatch}") from error
            raise
    return []
