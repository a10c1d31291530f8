"""Turn a folder into a patch that gets the same verdict, for a verifier that cannot see the folder."""

from collections.abc import Sequence
from pathlib import Path

from riido.core.errors import Refusal, is_of_machine
from riido.task.starting_source import StartingSource
from riido.verify.candidate import module_changes, reading
from riido.verify.candidate.mutable import MutableFiles
from riido.verify.service import BadPatch, blamed_on_candidate


def capture(source: StartingSource, mutable: Sequence[str], folder: Path) -> bytes:
    if not folder.is_dir():
        raise Refusal("bad_path", f"the candidate {folder} is not a folder", "Name a checkout.")
    patterns = MutableFiles(mutable)

    def matters(name: str) -> bool:
        return name.endswith(".go") or name in patterns or module_changes.is_open(patterns, name)

    try:
        return reading.capture(source.files, folder, source.special.links, matters)
    except Refusal as refusal:
        raise blamed_on_candidate(refusal) from refusal
    except OSError as error:
        # Such as a file that its author made unreadable, or a path that is too long.
        if is_of_machine(error) or not str(error.filename).startswith(str(folder)):
            raise
        raise BadPatch("unreadable", f"cannot read {error.filename}: {error.strerror}") from error
