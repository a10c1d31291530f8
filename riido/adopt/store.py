"""Where proposals, decisions and assessments are kept, which is outside the repository."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from riido.adopt import limits
from riido.adopt.proposal import Decision, Proposal
from riido.core import files, git, journal, records
from riido.core.digests import key, tree_digest
from riido.core.errors import Refusal, Unavailable
from riido.core.limits import RECORD
from riido.core.text import printable

_UNTRACKED = "??"


class Uncommitted(NamedTuple):
    # Of the changes to tracked files.
    digest: str
    # Those files, and untracked ones.
    names: list[str]


def proposal_id(proposal: Proposal) -> str:
    """The start of the digest of the proposal with an empty id."""
    digest = records.digest(proposal.model_copy(update={"id": ""}))
    return digest.removeprefix("sha256:")[:12]


class ProposalStore:
    """What is kept for one plan in one repository."""

    def __init__(self, plan: Path, around: Path) -> None:
        self.repository = git.repository_root(around).resolve()
        self.plan = Path(os.path.realpath(plan))
        is_inside = self.plan.is_relative_to(self.repository)
        name = self.plan.relative_to(self.repository) if is_inside else self.plan
        self.plan_name = printable(str(name))
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        self.folder = Path(state, "riido/adopt", key(str(self.repository))[:16]).absolute()
        self.assessments = self.folder / "assessments"
        self.log = self.folder / "decisions.jsonl"
        self.latest = self.folder / "proposals" / f"{key(self.plan_name)[:16]}.json"

    def prepare(self) -> None:
        # Private, since proposals quote the repository.
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.folder / "lock").touch()
        except OSError as error:
            remedy = "Set XDG_STATE_HOME to a folder that you can write to."
            message = f"cannot write to {self.folder}: {error.strerror}"
            raise Unavailable("state_unwritable", message, remedy) from error

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.prepare()
        with journal.locked(self.folder / "lock"):
            yield

    def plan_text(self) -> str:
        return files.read_text(self.plan, limits.PLAN)

    def uncommitted(self) -> Uncommitted:
        """The plan and the remaining work do not count."""
        listing = git.git(self.repository, "status", "--porcelain", "-z", "--no-renames", "-unormal").stdout
        changed, names = {}, []
        for row in map(os.fsdecode, listing.split(b"\0")[:-1]):
            status, name = row[:2], row[3:]
            path = self.repository / name
            if path == self.plan or name.endswith(".remaining.md"):
                continue
            names.append(printable(name))
            if status != _UNTRACKED:
                is_file = path.is_file() and not path.is_symlink()
                changed[name] = key(path.read_bytes()) if is_file else status
        return Uncommitted(tree_digest(changed), names)

    def save(self, proposal: Proposal) -> None:
        records.write(self.latest, proposal, replace=True)

    def load(self) -> Proposal:
        remedy = "Run `riido adopt` on the plan with no decision, and read the proposal first."
        if not self.latest.exists():
            raise Refusal("no_proposal", f"there is no saved proposal for {self.plan_name}", remedy)
        proposal = records.read(self.latest, Proposal)
        if proposal_id(proposal) != proposal.id:
            raise Refusal("proposal_edited", f"{self.latest} was edited after riido saved it", remedy)
        return proposal

    def _log_lines(self) -> Iterator[journal.JournalLine]:
        """riido replaces the log whole, so a last line with no line end is an editor's, and counts."""
        if self.log.exists():
            yield from journal.read(self.log, RECORD)

    def decisions(self) -> list[Decision]:
        """For every plan of the repository, oldest first."""
        lines = [line for line in self._log_lines() if line.data.strip()]
        return [records.decode(line.data, Decision, f"{self.log}, line {line.number}") for line in lines]

    def record(self, proposal: Proposal, decisions: Sequence[Decision]) -> None:
        """Log all of these or none, and keep the proposal that they were about."""
        records.write(self.folder / "decided" / f"{proposal.id}.json", proposal, replace=True)
        earlier = [line.data.removesuffix(b"\r") for line in self._log_lines()]
        journal.write(self.log, [*earlier, *map(records.compact, decisions)], replace=True)
