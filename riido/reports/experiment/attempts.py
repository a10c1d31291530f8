"""The account of each attempt: its receipt, failing tests, diff and steps.

The files of one attempt are read at a time. Those of a sealed task are not read at all, unless the
report is private.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from riido.core import records
from riido.core.errors import Refusal
from riido.core.limits import MIB
from riido.experiments.analysis.rows import SlotRow
from riido.experiments.analysis.steps.reading import read_steps
from riido.experiments.ledger import results, storage
from riido.experiments.ledger.receipts import Receipt
from riido.experiments.ledger.runs import RecordedRun
from riido.experiments.limits import TRACE
from riido.experiments.plan.plan_files import EARLIER
from riido.reports.experiment import excerpts, figures, limits
from riido.reports.experiment.excerpts import Entry, ShownEntry
from riido.reports.experiment.figures import counted, in_words
from riido.reports.experiment.report import PRIVATE, Report
from riido.verify.verdict import Verdict

_SEALED = "This task is sealed, so the report holds only its digests and outcomes: no diff, tests or steps."
_PUBLISHED = "Published results hold only the candidate. The tests and the agent's steps stay in the ledger."
_WITHOUT_RECEIPT = {
    "running": "This attempt was still running when the report was written.",
    "launch state unknown": "Its controller ended before it wrote a receipt, so its launch state is unknown.",
}
_ONE_NAME_TWICE = re.compile(r'("?)a/(.{1,4096})\1 \1b/\2\1')


class Part(NamedTuple):
    heading: str
    # What an entry is, such as `step`.
    noun: str
    note: str
    entries: list[ShownEntry]
    # Where the whole is, if something is cut.
    rest: str


class Attempt(NamedTuple):
    row: SlotRow
    # Why it has its outcome, in a few words.
    reason: str
    facts: list[tuple[str, str]]
    notes: list[str]
    parts: list[Part]


class _WholePart(NamedTuple):
    heading: str
    noun: str
    note: str
    entries: Sequence[Entry] = ()
    place: str = ""

    def within(self, characters: int) -> Part:
        shown = excerpts.fit(self.entries, characters)
        is_cut = any(entry.lacks_something for entry in shown)
        rest = f"Cut for size. The whole is in {self.place}." if is_cut else ""
        return Part(self.heading, self.noun, self.note, shown, rest)


def _in_ledger(receipt: Receipt, name: str) -> str:
    return f"the ledger, as attempts/{receipt.slot}/{name}"


def _faults(verdict: Verdict) -> list[Entry]:
    """One entry for each test that did not pass, with all that the verdict says of it, and for the rest."""
    faults = []
    lines: dict[tuple[str, str | None], list[str]] = {}
    for diagnostic in verdict.diagnostics:
        if diagnostic.package and diagnostic.test:
            said = lines.setdefault((diagnostic.package, diagnostic.test), [])
            if diagnostic.message != "failed":
                said.append(diagnostic.message)
        else:
            faults.append(Entry("fault", "", str(diagnostic), failed=True))
    for output in verdict.output:
        lines.setdefault((output.package, output.test), []).append(output.text)
    remarks = {}
    groups = (
        {"must fix": verdict.tests.must_fix, "must keep": verdict.tests.must_keep} if verdict.tests else {}
    )
    for label, group in groups.items():
        for package, tests in group.results.items():
            for test, result in tests.items():
                if result not in ("passed", "not_run"):
                    lines.setdefault((package, test), [])
                    remarks[package, test] = f"{label}, {result}"
    for (package, name), said in lines.items():
        title = f"{name or 'The test binary'} in {package}"
        remark = remarks.get((package, name or ""), "")
        faults.append(Entry("test", title, "\n".join(said), remark, failed=True))
    return faults


def _tests(run: RecordedRun, receipt: Receipt) -> _WholePart:
    stored = run.kept_file(receipt, storage.VERDICT)
    if stored is None:
        return _WholePart("Tests", "fault", "The ledger holds no verdict of this attempt.")
    place = _in_ledger(receipt, storage.VERDICT)
    try:
        verdict = records.decode(stored, Verdict, storage.VERDICT)
    except Refusal:
        return _WholePart("Tests", "fault", f"Its verdict cannot be read. It is in {place}.")
    entries = _faults(verdict)
    heading = "Failing tests" if any(entry.kind == "test" for entry in entries) else "Tests"
    if verdict.ignored:
        entries.append(Entry("ignored", "", "\n".join(verdict.ignored), "these changes were not judged"))
    note = ""
    if verdict.checks.get("tests") == "not_run":
        note = "No test ran."
    elif verdict.tests:
        fix, keep = verdict.tests.must_fix, verdict.tests.must_keep
        note = f"Passed {fix.passed:,} of {fix.total:,} that it had to fix, "
        note += f"and {keep.passed:,} of {keep.total:,} that it had to keep."
    return _WholePart(heading, "fault", note, entries, place)


def _changed_file(section: str) -> Entry:
    """`section` is what follows `diff --git`."""
    names, _, rest = section.partition("\n")
    name = same[2] if (same := _ONE_NAME_TWICE.fullmatch(names)) else names
    header, hunk_start, hunks = rest.partition("\n@@ ")
    remarks = [word for word in ("new", "deleted") if header.startswith(f"{word} file")]
    if hunk_start:
        added, removed = hunks.count("\n+"), hunks.count("\n-")
        remarks.append(f"+{added:,} -{removed:,}")
        return Entry("file", name, f"@@ {hunks}", ", ".join(remarks))
    if "GIT binary patch" in header:
        # Nobody can read it, and no secret in it would be found.
        return Entry("file", name, remark=", ".join([*remarks, "binary, not shown"]))
    return Entry("file", name, header)


def _diff(run: RecordedRun, receipt: Receipt, place: str) -> _WholePart:
    patch = run.kept_file(receipt, storage.CANDIDATE)
    if receipt.candidate is None:
        return _WholePart("Diff", "file", "The workspace could not be written as a patch.")
    if patch is None:
        return _WholePart("Diff", "file", "The candidate of a sealed task stays in the ledger.")
    if not patch:
        return _WholePart("Diff", "file", "The agent changed nothing.")
    before, *sections = (b"\n" + patch).decode(errors="replace").split("\ndiff --git ")
    entries = [_changed_file(section) for section in sections]
    if before:
        entries.insert(0, Entry("file", storage.CANDIDATE, before.removeprefix("\n")))
    return _WholePart("Diff", "file", f"{counted(len(entries), 'file')} changed.", entries, place)


def _steps(run: RecordedRun, receipt: Receipt) -> _WholePart:
    stdout = run.kept_file(receipt, storage.STDOUT) or b""
    stderr = run.kept_file(receipt, storage.STDERR) or b""
    steps = read_steps(run.plan.manifest.agents[receipt.profile].profile.adapter, stdout, stderr)
    entries = [Entry(step.kind, step.subject, step.text, step.fault, bool(step.fault)) for step in steps]
    note = "" if steps else "The ledger holds no step of this attempt."
    # Removing credentials changes the size of an output that was cut at the limit.
    if max(len(stdout), len(stderr)) > TRACE.most - MIB:
        note = f"The ledger keeps at most {TRACE.shown} of an output, so the middle may be missing there too."
    place = _in_ledger(receipt, f"{storage.STDOUT} and {storage.STDERR}")
    return _WholePart("Steps", "step", note, entries, place)


def _facts(receipt: Receipt) -> list[tuple[str, str]]:
    process = in_words(receipt.process)
    if receipt.exit_code:
        process += f" (exit {receipt.exit_code})"
    tokens = cost = figures.UNKNOWN
    if receipt.usage:
        tokens = f"{receipt.usage.input_tokens:,} in, {receipt.usage.output_tokens:,} out"
    if receipt.estimated_usd is not None:
        cost = f"{figures.dollars(receipt.estimated_usd)} at list prices"
    return [
        ("Agent time", figures.duration(receipt.agent_seconds)),
        ("Estimated cost", cost),
        ("Tokens", tokens),
        ("Process", process),
        ("Verification", figures.duration(receipt.verification_seconds)),
        ("Served model", excerpts.name(receipt.served_model or figures.UNKNOWN)),
        ("Candidate", receipt.candidate or "none"),
    ]


def reason_of(row: SlotRow) -> str:
    if row.receipt is None:
        return row.note or ""
    if row.outcome == "unknown" and row.receipt.trouble:
        return in_words(row.receipt.trouble)
    return in_words(row.receipt.verdict.reason)


def _origin(runs: Sequence[RecordedRun], row: SlotRow) -> tuple[RecordedRun, str]:
    """The run that spent a slot, and the folder that it was read from within the last one's."""
    reserved = 0
    for number, run in enumerate(runs, 1):
        reserved += run.results.status.reservations
        if row.slot <= reserved:
            return run, f"{EARLIER}/" * (len(runs) - number)
    raise LookupError(f"slot {row.slot} is not reserved")


def _attempt(report: Report, row: SlotRow, characters: int) -> Attempt:
    receipt = row.receipt
    if receipt is None:
        return Attempt(row, reason_of(row), [], [_WITHOUT_RECEIPT[row.note or ""]], [])
    notes = []
    if row.outcome == "unknown" and receipt.trouble:
        notes.append("This ending was not the agent's doing, so it counts as neither solved nor failed.")
    if report.hides(row.task):
        return Attempt(row, reason_of(row), _facts(receipt), [*notes, _SEALED], [])
    if row.task in report.sealed_tasks:
        notes.insert(0, PRIVATE)
    if receipt.secret_removed:
        notes.append("A credential that riido handed over was removed from the candidate.")

    run, folder = _origin(report.runs, row)
    if run.ledger:
        diff = _diff(run, receipt, _in_ledger(receipt, storage.CANDIDATE))
        whole = [_tests(run, receipt), diff, _steps(run, receipt)]
    else:
        notes.append(_PUBLISHED)
        whole = [_diff(run, receipt, f"the results, as {folder}{results.candidate_file(receipt.slot)}")]
    share = excerpts.fair_share([excerpts.size_of(part.entries) for part in whole], characters)
    return Attempt(row, reason_of(row), _facts(receipt), notes, [part.within(share) for part in whole])


def characters_for_each(report: Report) -> int:
    with_text = sum(1 for row in report.opened_rows if row.receipt and not report.hides(row.task))
    return min(limits.ATTEMPT_TEXT.most, limits.ALL_TEXT.most // max(with_text, 1))


def accounts(report: Report) -> Iterator[Attempt]:
    characters = characters_for_each(report)
    for row in report.opened_rows:
        yield _attempt(report, row, characters)
