"""`riido task lock`."""

import argparse
from collections.abc import Iterator

from riido.authoring import set_aside
from riido.cli import options, output
from riido.task.exposure import exposures
from riido.task.loading import Task
from riido.task.lock import LOCK_FILE, Lock
from riido.verify.sealed.locking import lock


def _count(text: str) -> int:
    if not 2 <= int(text) <= 100:
        raise argparse.ArgumentTypeError("give 2 to 100")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  riido task lock tasks/median"
    parser.add_argument("task", metavar="TASK", help="a task's folder")
    parser.add_argument("--go", metavar="VERSION", help="the Go release to lock it to")
    parser.add_argument("--runs", type=_count, default=3, metavar="N", help="runs of the reference (3)")
    options.add_show_sealed(parser, "name a sealed task's tests, and say why it does not lock")


def _given(lock: Lock) -> Iterator[str]:
    """What the task gets beyond what every task does, and what its source has to do without."""
    if lock.build.cgo:
        tools = [lock.build.c_compiler or "", *(lock.build.c_tools or ())]
        yield f"built with cgo ({', '.join(tools)}), for {', '.join(lock.build.cgo)}"
    if lock.build.modules:
        yield f"tested in these modules: {', '.join(folder or '.' for folder in lock.build.modules)}"
    if lock.build.workspace:
        yield "built with its go.work"
    for package, surroundings in lock.surroundings.items():
        given: list[str] = [*surroundings.needs]
        if surroundings.programs:
            given[given.index("programs")] = f"programs ({', '.join(surroundings.programs)})"
        if surroundings.calls_go:
            given.append("a warm build cache")
        if given:
            yield f"the tests of {package} get: {', '.join(given)}"
    for name, why in lock.special_files.left_out.items():
        yield f"left out of the source: {name} ({why})"


def _show_counts(task: Task) -> None:
    required = sum(map(len, task.lock.required_tests.values()))
    recipe = task.lock.recipe
    output.show(
        f"locked  {task.id}  {required} required tests, language {recipe.language}, {recipe.toolchain}"
    )
    must_fix = sum(map(len, (task.lock.must_fix or {}).values()))
    output.show(f"  a change must fix {must_fix} of them, and keep {required - must_fix}")


def _show_details(task: Task) -> None:
    for line in [*set_aside.describe(task.lock), *_given(task.lock)]:
        output.show(f"  {line}")
    for exposure in exposures(task.lock):
        output.show(f"  less protected: {exposure}")
    if task.lock.protection and task.lock.protection.support:
        support = ", ".join(task.lock.protection.support)
        output.show(f"  test support, which candidates cannot change: {support}")
    if task.lock.plain_because:
        output.show(f"  the go command will build each candidate, which is slower: {task.lock.plain_because}")


def _sealed_summary(task: Task) -> dict[str, object]:
    """In place of the lock, which names the tests."""
    return {
        "id": task.id,
        "lock": task.lock_digest,
        "required": sum(map(len, task.lock.required_tests.values())),
        "must_fix": sum(map(len, (task.lock.must_fix or {}).values())),
        "set_aside": set_aside.counts_of(task.lock),
        "sealed": True,
        "withheld": sorted(task.lock.model_dump().keys() - {"id", "schema", "set_aside"}),
    }


def _show_sealed(task: Task) -> None:
    for line in set_aside.describe(task.lock, sealed=True):
        output.show(f"  {line}")
    if exposed := exposures(task.lock):
        output.show(f"  less protected in {set_aside.counted(len(exposed), 'way')}")
    output.show("  withheld, since the task is sealed: the names of tests and files, and what the tests need")
    output.show(f"  They are in {task.folder / LOCK_FILE}, and --show-sealed prints them.")


def run(args: argparse.Namespace) -> int:
    output.note(f"locking {args.task}: running the reference {args.runs} times, and the untouched source")
    task = lock(args.task, go=args.go, runs=args.runs, show_sealed=args.show_sealed)
    withholds = task.definition.is_sealed and not args.show_sealed
    if args.json:
        output.show_json(_sealed_summary(task) if withholds else task.lock)
        return 0
    _show_counts(task)
    if withholds:
        _show_sealed(task)
    else:
        _show_details(task)
    return 0
