"""Hold a citation to the commit, and to what the assessor was shown. Only white space may differ."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from riido.adopt import limits
from riido.adopt.assessor.reader import normal
from riido.adopt.proposal import Citation, Proposal
from riido.adopt.snapshot import Snapshot, around, split_lines
from riido.core import git
from riido.core.records import Record
from riido.models.arguments import Arguments

_PROSE = (".md", ".markdown", ".txt", ".rst")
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

    def is_quoted_by(self, path: str, quote: str) -> bool:
        """Whether this is the plan, or the plan's words in another document, such as a copy."""
        return path == self.path or (
            path.lower().endswith(_PROSE) and _squeezed(quote) in _squeezed(self.text)
        )


class Recheck(Record):
    item: str
    place: str
    # None if the citation holds.
    fault: str | None
    unchanged_at_head: bool


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _fault(citation: Citation, lines: list[str], plan: PlanText) -> str | None:
    start, end = citation.start_line, citation.end_line
    if not 1 <= start <= end <= len(lines):
        return f"the file has lines 1 to {len(lines)}"
    if end - start >= limits.CITED_LINES.most:
        return f"it spans more than {limits.CITED_LINES.shown}"
    if len(re.findall(r"\w", citation.quote)) < _LEAST_LETTERS:
        return "the quote is too short to show anything"
    if _squeezed(citation.quote) not in _squeezed("\n".join(lines[start - 1 : end])):
        return "the quoted text is not on those lines"
    if plan.is_quoted_by(citation.path, citation.quote):
        return "it cites the plan, which is no evidence for itself"
    return None


def _cited_lines(citation: Citation, lines: list[str]) -> list[str]:
    cited = lines[citation.start_line - 1 : citation.end_line]
    return [around(line, line.find(citation.quote.strip())) for line in cited]


def _was_shown(citation: Citation, shown: Mapping[tuple[str, int], Sequence[str]]) -> bool:
    pieces = [shown.get((citation.path, line)) for line in range(citation.start_line, citation.end_line + 1)]
    if not all(pieces):
        return False
    views = [piece for line in pieces for piece in line or ()]
    views.append("\n".join(line[0] for line in pieces if line))
    return any(_squeezed(citation.quote) in _squeezed(view) for view in views)


def check(
    claim: Claim, snapshot: Snapshot, shown: Mapping[tuple[str, int], Sequence[str]], plan: PlanText
) -> Citation:
    path = normal(claim.path)
    citation = Citation(path=path, start_line=claim.start_line, end_line=claim.end_line, quote=claim.quote)
    if path not in snapshot.texts:
        return citation.model_copy(update={"refused": "the commit has no such text file"})
    lines = split_lines(snapshot.texts[path])
    fault = _fault(citation, lines, plan)
    if fault is None and not _was_shown(citation, shown):
        fault = "no search or read showed the assessor all of those lines"
    cited = [] if fault else _cited_lines(citation, lines)
    return citation.model_copy(update={"blob": snapshot.files[path].oid, "refused": fault, "lines": cited})


def recheck(repository: Path, proposal: Proposal) -> list[Recheck]:
    """Check each accepted citation against Git's objects again, with no model."""
    then = Snapshot(repository, git.resolve_commit(repository, proposal.commit))
    now = Snapshot(repository, git.resolve_commit(repository, "HEAD"))
    cited = [
        (item.id, citation)
        for item in proposal.items
        if item.evidence.assessment
        for citation in item.evidence.assessment.citations
        if citation.refused is None
    ]
    oids = {entry.oid: None for _, citation in cited if (entry := then.files.get(citation.path))}
    blobs = dict(zip(oids, git.read_blobs(repository, oids), strict=True))
    results = []
    for item, citation in cited:
        entry = then.files.get(citation.path)
        fault: str | None = f"commit {then.commit[:12]} does not have that blob at that path"
        if entry and entry.oid == citation.blob:
            lines = split_lines(blobs[entry.oid] or b"")
            fault = _fault(citation, lines, PlanText(proposal.plan, proposal.plan_text))
            if fault is None and citation.lines != _cited_lines(citation, lines):
                fault = "the recorded lines differ from the blob's"
        unchanged = entry is not None and now.files.get(citation.path) == entry
        results.append(Recheck(item=item, place=citation.place, fault=fault, unchanged_at_head=unchanged))
    return results
