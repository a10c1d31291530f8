"""Hold a citation to the commit, and to what the assessor was shown. Only white space may differ."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from riido.adopt import limits
from riido.adopt.assessor.tools import ShownLines, name_in_commit
from riido.adopt.proposal import Citation, Proposal
from riido.adopt.snapshot import Snapshot, clip_line, split_lines
from riido.core import git
from riido.core.records import Record
from riido.models.arguments import Arguments

_PROSE_SUFFIXES = (".md", ".markdown", ".txt", ".rst")
_LEAST_LETTERS = 4


class Claim(Arguments):
    """Lines that a search or a read showed you, and text copied exactly from them, without line numbers."""

    path: str
    start_line: int
    end_line: int
    quote: str


class PlanText(NamedTuple):
    path: str
    text: str

    def is_cited_by(self, citation: Citation) -> bool:
        """Whether it cites the plan, or the plan's words in another document, such as a copy."""
        if citation.path == self.path:
            return True
        return citation.path.lower().endswith(_PROSE_SUFFIXES) and _is_quoted(citation.quote, self.text)


class Recheck(Record):
    item: str
    place: str
    # None if the citation holds.
    fault: str | None
    unchanged_at_head: bool


def _is_quoted(quote: str, text: str) -> bool:
    return " ".join(quote.split()) in " ".join(text.split())


def _fault(citation: Citation, lines: list[str], plan: PlanText) -> str | None:
    start, end = citation.start_line, citation.end_line
    if not 1 <= start <= end <= len(lines):
        return f"the file has lines 1 to {len(lines)}"
    if end - start >= limits.CITED_LINES.most:
        return f"it spans more than {limits.CITED_LINES.shown}"
    if len(re.findall(r"\w", citation.quote)) < _LEAST_LETTERS:
        return "the quote is too short to show anything"
    if not _is_quoted(citation.quote, "\n".join(lines[start - 1 : end])):
        return "the quoted text is not on those lines"
    if plan.is_cited_by(citation):
        return "it cites the plan, which is no evidence for itself"
    return None


def _cited_lines(citation: Citation, lines: list[str]) -> list[str]:
    cited = lines[citation.start_line - 1 : citation.end_line]
    return [clip_line(line, line.find(citation.quote.strip())) for line in cited]


def _was_shown(citation: Citation, shown: ShownLines) -> bool:
    """Every line was shown, and the quote lies in one piece of a line or runs across their first pieces."""
    all_pieces, first_pieces = [], []
    for number in range(citation.start_line, citation.end_line + 1):
        pieces = shown.get((citation.path, number))
        if not pieces:
            return False
        all_pieces += pieces
        first_pieces.append(pieces[0])
    return any(_is_quoted(citation.quote, text) for text in [*all_pieces, "\n".join(first_pieces)])


def check(claim: Claim, snapshot: Snapshot, shown: ShownLines, plan: PlanText) -> Citation:
    path = name_in_commit(claim.path)
    citation = Citation(path=path, start_line=claim.start_line, end_line=claim.end_line, quote=claim.quote)
    if path not in snapshot.texts:
        return citation.model_copy(update={"refused": "the commit has no such text file"})
    lines = split_lines(snapshot.texts[path])
    fault = _fault(citation, lines, plan)
    if fault is None and not _was_shown(citation, shown):
        fault = "no search or read showed the assessor all of those lines"
    cited = [] if fault else _cited_lines(citation, lines)
    return citation.model_copy(update={"blob": snapshot.files[path].oid, "refused": fault, "lines": cited})


def _accepted(proposal: Proposal) -> Iterator[tuple[str, Citation]]:
    """Each citation that counted, with its item's id."""
    for item in proposal.items:
        if item.evidence.assessment is None:
            continue
        for citation in item.evidence.assessment.citations:
            if citation.refused is None:
                yield item.id, citation


def _recorded_fault(citation: Citation, blob: bytes, plan: PlanText) -> str | None:
    lines = split_lines(blob)
    if fault := _fault(citation, lines, plan):
        return fault
    if citation.lines != _cited_lines(citation, lines):
        return "the recorded lines differ from the blob's"
    return None


def recheck(repository: Path, proposal: Proposal) -> list[Recheck]:
    """Check each accepted citation against Git's objects again, with no model."""
    inspected = Snapshot(repository, git.resolve_commit(repository, proposal.commit))
    head = Snapshot(repository, git.resolve_commit(repository, "HEAD"))
    plan = PlanText(proposal.plan, proposal.plan_text)
    accepted = list(_accepted(proposal))
    cited_paths = {citation.path for _, citation in accepted}
    blobs = inspected.read(sorted(cited_paths & inspected.files.keys()))
    results = []
    for item, citation in accepted:
        entry = inspected.files.get(citation.path)
        if entry and entry.oid == citation.blob:
            fault = _recorded_fault(citation, blobs.get(citation.path, b""), plan)
        else:
            fault = f"commit {inspected.commit[:12]} does not have that blob at that path"
        unchanged = entry is not None and head.files.get(citation.path) == entry
        results.append(Recheck(item=item, place=citation.place, fault=fault, unchanged_at_head=unchanged))
    return results
