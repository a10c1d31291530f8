"""A build's folder of evidence: the record, its provenance, and their seal."""

from pathlib import Path

from riido.builds import provenance
from riido.builds.record import BUILD_FILE, PROVENANCE_FILE, RECORD_FILES, BuildRecord
from riido.core import files, limits, records
from riido.core.digests import sha256
from riido.core.errors import Refusal
from riido.core.records import seals


def _provenance(build: BuildRecord, stored: bytes) -> bytes:
    return records.canonical(provenance.statement(build, sha256(stored)))


def write(folder: Path, build: BuildRecord) -> None:
    stored = records.canonical(build)
    seals.write_sealed(folder, {BUILD_FILE: stored, PROVENANCE_FILE: _provenance(build, stored)})


def read(folder: Path) -> BuildRecord:
    """Read a record whose files agree."""
    if not (folder / BUILD_FILE).is_file():
        raise Refusal("no_record", f"{folder} holds no {BUILD_FILE}", "Name the folder of a build's record.")
    contents = {name: files.read_bytes(folder / name, limits.RECORD) for name in RECORD_FILES}
    seals.require_sealed(contents, folder)
    build = records.decode(contents[BUILD_FILE], BuildRecord, folder / BUILD_FILE)
    if _provenance(build, contents[BUILD_FILE]) != contents[PROVENANCE_FILE]:
        message = f"{folder / PROVENANCE_FILE} is not the provenance of the {BUILD_FILE} beside it"
        raise Refusal("evidence_changed", message, "Restore both: records are never rewritten.")
    return build
