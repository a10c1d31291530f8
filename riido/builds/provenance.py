"""A build as an in-toto statement with SLSA provenance v1. It is not signed."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from urllib.parse import quote

from riido.builds.record import BUILD_FILE, BuildRecord, Executable

_BUILD_TYPE = "urn:riido:build:1"
_BUILDER = "urn:riido:builder:local"


def _digest_set(digest: str) -> dict[str, str]:
    algorithm, _, value = digest.partition(":")
    return {algorithm: value}


def _linked_modules(executable: Executable) -> Iterator[tuple[str, str]]:
    """Each module's package URL and `dirHash`. One from a folder has no sum: the source holds it."""
    for line, following in pairwise([*executable.modules, ""]):
        kind, *words = line.split(" ")
        is_replaced = following.startswith("=> ")
        if kind not in ("dep", "=>") or len(words) != 3 or is_replaced:
            continue
        path, version, checksum = words
        with suppress(ValueError):
            dir_hash = base64.b64decode(checksum.removeprefix("h1:"), validate=True).hex()
            yield f"pkg:golang/{quote(path)}@{quote(version)}", dir_hash


def _resolved_dependencies(build: BuildRecord) -> list[object]:
    go = build.toolchain
    resolved: list[object] = [
        {"name": "source", "digest": {"gitCommit": build.source.commit}},
        {"name": build.recipe_file.path, "digest": {"gitCommit": build.recipe_file.commit}},
        {"name": f"{go.release}.{go.platform}", "digest": {"riidoToolchain": go.identity.partition(":")[2]}},
    ]
    modules: set[tuple[str, str]] = set()
    for executable in build.executables:
        modules.update(_linked_modules(executable))
    for uri, dir_hash in sorted(modules):
        resolved.append({"uri": uri, "digest": {"dirHash": dir_hash}})
    return resolved


def statement(build: BuildRecord, record_digest: str) -> dict[str, object]:
    """`record_digest` is that of build.json, so that no change to the record leaves this file true."""
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": item.path, "digest": _digest_set(item.sha256)} for item in build.executables],
        "predicateType": "https://slsa.dev/provenance/v1",
        "predicate": {
            "buildDefinition": {
                "buildType": _BUILD_TYPE,
                "externalParameters": {
                    "recipe": build.recipe,
                    "commit": build.source.commit,
                    "toolchain": build.toolchain.release,
                },
                "internalParameters": {"command": build.command, "environment": build.environment},
                "resolvedDependencies": _resolved_dependencies(build),
            },
            "runDetails": {
                "builder": {"id": _BUILDER, "version": {"riido": build.circumstance.riido}},
                "metadata": {"startedOn": build.circumstance.started},
                "byproducts": [{"name": BUILD_FILE, "digest": _digest_set(record_digest)}],
            },
        },
    }
