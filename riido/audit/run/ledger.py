"""The ledger of attempts on a plan: sealed entries in `evidence/audits/attempts/PLAN/`, to be committed.

Git's own folder has a second copy, which `git clean`, another branch and a linked worktree all leave
in place. An entry that any of those or HEAD has is counted, and written back where it is missing.
"""

import os
import re
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple

from riido.audit.formats.attempts import AttemptEnd, AttemptStart, AuditAttempt
from riido.audit.run.inputs import AuditInputs
from riido.core import files, git, journal, records
from riido.core.errors import Refusal
from riido.core.records import seals

EVIDENCE = "evidence"
ATTEMPTS = "audits/attempts"
ENTRY = "entry.json"
ENTRY_NAME = re.compile(r"[1-9][0-9]*-(start|end)")


class LoggedAttempt(NamedTuple):
    start: AttemptStart
    end: AttemptEnd | None


def folder_name(plan_digest: str) -> str:
    return plan_digest.removeprefix("sha256:")[:16]


def _attempt(number: int) -> AuditAttempt:
    return AuditAttempt(number=number, repeat=number > 1)


def attempts(entries: Mapping[str, bytes], place: object) -> list[LoggedAttempt]:
    """Read entries, which must tell of attempts 1, 2, ... on one plan."""
    logged: list[LoggedAttempt] = []
    left = dict(entries)
    while left:
        number = len(logged) + 1
        if f"{number}-start" not in left:
            raise _broken(place, f"the start of attempt {number} is missing")
        start = records.decode(left.pop(f"{number}-start"), AttemptStart, f"{place}/{number}-start")
        end = None
        if f"{number}-end" in left:
            end = records.decode(left.pop(f"{number}-end"), AttemptEnd, f"{place}/{number}-end")
        if start.attempt != _attempt(number):
            raise _broken(place, f"the start of attempt {number} calls it something else")
        if end and end.start != records.digest(start):
            raise _broken(place, f"the end of attempt {number} is not the end of its start")
        logged.append(LoggedAttempt(start, end))
    return logged


def _broken(place: object, reason: str) -> Refusal:
    return Refusal("ledger_changed", f"in {place}, {reason}", "Restore it: records are never rewritten.")


class AuditLedger:
    def __init__(self, repository: Path, plan_digest: str) -> None:
        self._repository = repository
        self._name = f"{EVIDENCE}/{ATTEMPTS}/{folder_name(plan_digest)}"
        self.folder = repository / self._name
        common = git.git(repository, "rev-parse", "--git-common-dir").stdout.removesuffix(b"\n")
        self._spare = repository / os.fsdecode(common) / "riido-attempts" / folder_name(plan_digest)

    def _entries(self) -> dict[str, bytes]:
        trees = [files.read_tree(folder) for folder in (self._spare, self.folder) if folder.is_dir()]
        # HEAD may not have the ledger yet.
        with suppress(Refusal):
            trees.append(git.read_tree(self._repository, "HEAD", self._name))
        entries = {}
        for tree in trees:
            for path, data in tree.items():
                name = path.removesuffix(f"/{ENTRY}")
                if ENTRY_NAME.fullmatch(name):
                    entries[name] = data
        return entries

    def read(self) -> list[LoggedAttempt]:
        return attempts(self._entries(), self.folder)

    def _locked(self) -> AbstractContextManager[None]:
        return journal.locked(files.make_folder(self._spare.parent) / "lock")

    def _write(self, entries: Mapping[str, bytes]) -> None:
        for folder in self._spare, self.folder:
            files.remove_drafts(folder)
            for name, data in entries.items():
                if not (folder / name / ENTRY).exists():
                    files.remove_tree(folder / name)
                    seals.write_sealed(folder / name, {ENTRY: data})

    def begin(self, inputs: AuditInputs, out: Path) -> AttemptStart:
        evidence = self._repository / EVIDENCE
        out = out.resolve()
        with self._locked():
            entries = self._entries()
            number = len(attempts(entries, self.folder)) + 1
            start = AttemptStart(
                plan=inputs.plan_digest,
                input_commit=inputs.commit,
                input_folder=inputs.folder,
                attempt=_attempt(number),
                output=str(out.relative_to(evidence)) if out.is_relative_to(evidence) else None,
                time=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            )
            self._write(entries | {f"{number}-start": records.canonical(start)})
        return start

    def end(self, start: AttemptStart, *, results: str | None = None, error: str | None = None) -> None:
        end = AttemptEnd(start=records.digest(start), results=results, error=error)
        with self._locked():
            self._write({f"{start.attempt.number}-end": records.canonical(end)})
