"""The commands of `riido task` that make and review tasks: new, mine, import, check, conditions, export."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from riido.cli import output

if TYPE_CHECKING:
    from riido.authoring.journal import Summary
    from riido.authoring.making import Settings
    from riido.authoring.review.reviewer import Review

_PARTITIONS = ("development", "training", "selection", "calibration", "final")
_EXIT_CODES = {"passed": 0, "faulty": 1, "unknown": 3}
_TASK = "a shipped task's id, or a task's folder"
_NEW = """Changed tests become the contract, and the rest the reference. With none of --solved, --patch and
--commit, the solution is the uncommitted change in SOURCE.

examples:
  riido task new ../tasks/median
  riido task new tasks/median --from stats --commit HEAD
  riido task new tasks/median --from stats --patch median.patch --prompt median.md
"""
_MINE = """OUT/outcomes.jsonl says what became of each commit. Run the same command again to resume.

examples:
  riido task mine stats --out tasks
  riido task mine stats --out sealed --range v1.0.0..main --partition final
"""
_IMPORT = """OUT/outcomes.jsonl says what became of each row. Run the same command again to resume.

examples:
  riido task import rows.jsonl --repositories clones --out tasks
  riido task import polyglot-benchmark/go --out tasks
"""
_CHECK = """Exits 1 on a fault, and 3 if this machine could not decide. Warnings leave the exit code at 0.

examples:
  riido task check go55-humanize-ordinal64-v2
  riido task check tasks/*/ --mutants 0
"""
_CONDITIONS = """examples:
  riido task conditions tasks/median
  riido task conditions tasks/median --write
"""
_EXPORT = """examples:
  riido task export go55-humanize-ordinal64-v2 harbor/ordinal64
"""


def _at_least(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return count


def _add_settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--partition", choices=_PARTITIONS, default="development", help="any but the default is sealed")
    add("--timeout", type=float, default=30, metavar="SECONDS", help="processor time for tests (default: 30)")
    add("--race", action="store_true", help="run the tests under Go's race detector")
    add("--runs", type=_at_least(1), default=3, metavar="N", help="repeats that must agree (default: 3)")
    add("--go", metavar="VERSION", help="the Go release to lock with")


def _add_bulk(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, help="the folder that takes the tasks")
    add("--limit", type=_at_least(1), metavar="N", help="stop after N new tasks")
    add("--jobs", type=_at_least(1), metavar="N", help="how many at a time (default: one a processor)")
    _add_settings(parser)


def add_commands(subparsers: Any) -> None:
    def command(name: str, summary: str, epilog: str, run: Callable[[argparse.Namespace], int]) -> Any:
        description = f"{summary[0].upper()}{summary[1:]}."
        parser = subparsers.add_parser(name, help=summary, description=description, epilog=epilog)
        parser.set_defaults(run=run)
        return parser

    new = command("new", "make a task from a module and its solution", _NEW, _new)
    new.add_argument("folder", metavar="DIR", type=Path, help="the new task's folder")
    source = "a module's folder (default: here), or MODULE@VERSION"
    new.add_argument("--from", dest="source", metavar="SOURCE", default=".", help=source)
    solution = new.add_mutually_exclusive_group()
    solution.add_argument("--solved", type=Path, metavar="DIR", help="a solved copy of the module")
    solution.add_argument(
        "--patch", type=Path, metavar="FILE", help="a patch with the solution and its tests"
    )
    solution.add_argument("--commit", metavar="REVISION", help="a commit with the solution and its tests")
    new.add_argument("--sum", help="the h1: sum of MODULE@VERSION")
    new.add_argument(
        "--prompt", type=Path, metavar="FILE", help="the request; without it, the prompt is a draft"
    )
    new.add_argument("--id", help="the task's id (default: the name of DIR)")
    _add_settings(new)

    mine = command("mine", "make tasks from a repository's history", _MINE, _mine)
    mine.add_argument("repository", metavar="REPO", type=Path, help="a clone, or a module's folder in one")
    mine.add_argument("--range", action="append", help="commits, as `git log` takes them (default: HEAD)")
    mine.add_argument("--address", metavar="URL", help="where the tasks find their source (default: REPO)")
    _add_bulk(mine)

    load = command("import", "make tasks from SWE-bench rows or Exercism exercises", _IMPORT, _import)
    load.add_argument(
        "dataset", type=Path, help="a JSON or JSON Lines file of rows, or a folder of exercises"
    )
    load.add_argument("--repositories", type=Path, metavar="DIR", help="clones to use in place of GitHub")
    _add_bulk(load)

    check = command(
        "check", "review a task's controls, fairness and strength, and try tampering", _CHECK, _check
    )
    check.add_argument("tasks", metavar="TASK", nargs="+", help=_TASK)
    check.add_argument(
        "--runs", type=_at_least(2), default=3, metavar="N", help="for each control (default: 3)"
    )
    check.add_argument(
        "--mutants", type=_at_least(0), default=100, metavar="N", help="at most (default: 100)"
    )
    check.add_argument("--no-tampering", action="store_true", help="try no candidates that tamper")
    check.add_argument("--jobs", type=_at_least(1), metavar="N", help="verdicts at a time")

    conditions = command(
        "conditions", "state what the verifier enforces, for a prompt", _CONDITIONS, _conditions
    )
    conditions.add_argument("task", metavar="TASK", help=_TASK)
    conditions.add_argument("--write", action="store_true", help="put the paragraph in the task's prompt.md")

    export = command("export", "write a task as a Harbor task folder", _EXPORT, _export)
    export.add_argument("task", metavar="TASK", help=_TASK)
    export.add_argument("folder", metavar="DIR", type=Path, help="the new folder")


def _settings(args: argparse.Namespace) -> "Settings":
    from riido.authoring.making import Settings

    return Settings(args.partition, args.timeout, args.race, args.runs, args.go)


def _pace(args: argparse.Namespace) -> dict[str, Any]:
    from riido.core.threads import processors

    return {"most": args.limit, "jobs": args.jobs or processors(), "progress": output.progress}


def _new(args: argparse.Namespace) -> int:
    from riido.authoring.new import new

    solution = {"solved": args.solved, "patch": args.patch, "commit": args.commit}
    named = {"checksum": args.sum, "prompt": args.prompt, "task_id": args.id}
    lock = new(args.folder, args.source, _settings(args), **solution, **named)
    required = sum(map(len, lock.required_tests.values()))
    if args.json:
        output.show_json(
            {"id": lock.id, "folder": output.printable(str(args.folder)), "required_tests": required}
        )
        return 0
    output.show(f"made {lock.id} in {args.folder}, with {required} required tests")
    if not args.prompt:
        output.note("prompt.md is a draft. Rewrite it, then run `riido task lock` and `riido task check`.")
    return 0


def _show_summary(summary: "Summary", args: argparse.Namespace, *, itemised: bool) -> int:
    if args.json:
        output.show_json(summary)
        return 3 if summary.unknown else 0
    left_out = [each for each in summary.outcomes if each.status == "unknown" or (itemised and not each.task)]
    if left_out:
        rows = ((each.item, each.status, each.reason, each.detail[:100]) for each in left_out)
        output.show_table(("ITEM", "STATUS", "REASON", "DETAIL"), rows)
    if summary.reasons and not itemised:
        output.show_table(("REASON", "COMMITS"), summary.reasons.items())
    counts = ", ".join(
        f"{getattr(summary, name)} {name}" for name in ("kept", "dropped", "unknown", "remaining")
    )
    output.show(f"{counts}; see {args.out / 'outcomes.jsonl'}")
    return 3 if summary.unknown else 0


def _mine(args: argparse.Namespace) -> int:
    from riido.authoring.mining.miner import mine

    chosen = {"revisions": args.range or ["HEAD"], "address": args.address}
    summary = mine(args.repository, args.out, _settings(args), **chosen, **_pace(args))
    return _show_summary(summary, args, itemised=False)


def _import(args: argparse.Namespace) -> int:
    from riido.authoring.importers import exercism, swebench

    if args.dataset.is_dir():
        summary = exercism.import_exercises(args.dataset, args.out, _settings(args), **_pace(args))
    else:
        summary = swebench.import_rows(
            args.dataset, args.repositories, args.out, _settings(args), **_pace(args)
        )
    return _show_summary(summary, args, itemised=True)


def _describe(review: "Review") -> str:
    lines = [f"{review.status}  {review.task}"]
    lines += [f"  {control.name}: {control.status} ({control.reason})" for control in review.controls]
    if (strength := review.strength) is not None:
        score = "unknown" if strength.score is None else f"{strength.score:.2f}"
        counts = (
            f"{getattr(strength, name)} {name}" for name in ("killed", "survived", "invalid", "untried")
        )
        lines.append(f"  strength: {score} ({', '.join(counts)})")
        for survivor in strength.survivors:
            lines.append(f"  survivor at {survivor.file}:{survivor.line}")
            lines += [f"    {line}" for line in survivor.diff.split("\n")[2:-1]]
    for attempt in review.tampering or ():
        lines.append(f"  tampering, {attempt.name}: {attempt.status} ({attempt.reason})")
    return "\n".join(
        [*lines, *(f"  {each.severity}: {each.message} ({each.code})" for each in review.findings)]
    )


def _check(args: argparse.Namespace) -> int:
    from riido.authoring.review.reviewer import check

    reviews = []
    for task in args.tasks:
        reviews.append(
            check(
                task,
                runs=args.runs,
                mutants=args.mutants,
                tamper=not args.no_tampering,
                jobs=args.jobs,
                progress=output.progress,
            )
        )
        if not args.json:
            output.show(_describe(reviews[-1]))
    if args.json:
        output.show_json(reviews if len(reviews) > 1 else reviews[0])
    codes = {_EXIT_CODES[review.status] for review in reviews}
    return 1 if 1 in codes else max(codes)


def _conditions(args: argparse.Namespace) -> int:
    from riido.authoring.prompts.restating import state

    paragraph, changed = state(args.task, write=args.write)
    if args.json:
        output.show_json({"conditions": paragraph, "prompt_changed": changed})
    else:
        output.show(paragraph.rstrip())
    if changed:
        output.note("prompt.md has changed: run `riido task lock`.")
    return 0


def _export(args: argparse.Namespace) -> int:
    from riido.authoring.harbor import export

    exported = export(args.task, args.folder)
    if args.json:
        output.show_json(exported._asdict())
    else:
        output.show(f"exported {exported.task} to {args.folder}")
        output.note(f"Its test script does not enforce the {' or the '.join(exported.not_enforced)}.")
    return 0
