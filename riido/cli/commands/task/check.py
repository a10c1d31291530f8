"""`riido task check`."""

import argparse

from riido.authoring import set_aside
from riido.authoring.review.reviewer import Review, check
from riido.authoring.review.strength import Strength
from riido.cli import options, output
from riido.cli.commands.task.common import TASK_HELP, at_least
from riido.verify.sealed.folders import withholding_errors_of

_EPILOG = """Exits 1 on a fault, and 3 if this machine could not decide. Warnings leave the exit code at 0.

examples:
  riido task check go55-humanize-ordinal64-v2
  riido task check tasks/*/ --mutants 0
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add = parser.add_argument
    add("tasks", metavar="TASK", nargs="+", help=TASK_HELP)
    add("--runs", type=at_least(2), default=3, metavar="N", help="for each control (default: 3)")
    add("--mutants", type=at_least(0), default=100, metavar="N", help="at most (default: 100)")
    add("--no-tampering", action="store_true", help="try no candidates that tamper")
    add("--jobs", type=at_least(1), metavar="N", help="verdicts at a time")
    options.add_show_sealed(parser, "show a sealed task's findings in full, and not only their codes")


def _strength_lines(strength: Strength) -> list[str]:
    score = "unknown" if strength.score is None else f"{strength.score:.2f}"
    lines = [
        f"  strength: {score} ({strength.killed} killed, {strength.survived} survived, "
        f"{strength.invalid} invalid, {strength.untried} untried)"
    ]
    for survivor in strength.survivors:
        lines.append(f"  survivor at {survivor.file}:{survivor.line}")
        hunk = survivor.diff.split("\n")[2:-1]
        lines += [f"    {line}" for line in hunk]
    return lines


def _describe(review: Review) -> str:
    lines = [f"{review.status}  {review.task}"]
    for control in review.controls:
        lines.append(f"  {control.name}: {control.status} ({control.reason})")
    if review.strength is not None:
        lines += _strength_lines(review.strength)
    for attempt in review.tampering or ():
        lines.append(f"  tampering, {attempt.name}: {attempt.status} ({attempt.reason})")
    if review.set_aside and review.set_aside.has_any:
        lines.append(f"  {set_aside.in_words(review.set_aside)}")
    for test in review.set_aside_tests or ():
        if not test.skips_itself:
            lines.append(f"    {set_aside.line_for(test)}")
    lines += [f"  less protected: {exposure}" for exposure in review.exposures or ()]
    for finding in review.findings:
        lines.append(f"  {finding.severity}: {finding.message} ({finding.code})")
    return "\n".join(lines)


def run(args: argparse.Namespace) -> int:
    reviews = []
    for task in args.tasks:
        with withholding_errors_of(task, show_sealed=args.show_sealed):
            review = check(
                task,
                runs=args.runs,
                mutants=args.mutants,
                tamper=not args.no_tampering,
                jobs=args.jobs,
                show_sealed=args.show_sealed,
                progress=output.progress,
            )
        reviews.append(review)
        if not args.json:
            output.show(_describe(review))
    if args.json:
        output.show_json(reviews if len(reviews) > 1 else reviews[0])
    elif len(reviews) > 1:
        total = set_aside.total(review.set_aside for review in reviews if review.set_aside)
        output.show(f"in all: {set_aside.in_words(total)}")
    statuses = {review.status for review in reviews}
    if "faulty" in statuses:
        return 1
    return 3 if "unknown" in statuses else 0
