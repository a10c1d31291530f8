"""Compare riido with `go test` on generated modules: `nox -s differential -- --help`."""

import argparse
import json
import math
import random
import sys
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from riido.api import RiidoError
from riido.core import cache
from riido.core.system.threads import as_completed, processors
from riido.golang.toolchain import releases
from riido.patch.diffs import diff
from tests.differential import caches, generator
from tests.differential.model import source_files
from tests.differential.oracle import agrees, describe, go_test
from tests.differential.suites import observed, suite_files
from tests.samples import encoded, make_task
from tests.support import write

# Each candidate is judged three times: on the warm cache, on a new one, and with `--fail-fast`.
VERDICTS_A_CANDIDATE = 3
CANDIDATES_A_MODULE = 25


class Comparison(NamedTuple):
    # The outcome of `go test`, or `not locked`.
    outcome: str
    # None where the two agree.
    disagreement: str | None


def _draw_listed(seed, with_reference, untouched):
    """Top-level tests as `package Name`: those that show the bug, and some of the rest."""
    top_level = [test for test in with_reference.passed if "/" not in test.split()[1]]
    chance = random.Random(f"listed {seed}")
    names = {test.split()[1] for test in top_level if test not in untouched.passed or chance.random() < 0.3}
    return [test for test in top_level if test.split()[1] in names]


def _draw_task(toolchain, seed, chance, folder, count):
    """Write a task. Return its source without the tests, all tests, the listed ones, and its candidates."""
    has_bulk = seed % 2 == 1
    reference, suites = generator.draw_module(chance)
    base, position = generator.with_bug(chance, reference, suites)
    solved = source_files(reference)
    tests, contract = suite_files(reference, suites, {}, has_bulk)
    wanted = observed(go_test(toolchain, encoded(solved | tests | contract)).output)
    tests, contract = suite_files(reference, suites, wanted, has_bulk)
    answer = go_test(toolchain, encoded(solved | tests | contract))
    assert answer.outcome == "passes", f"the generated reference of {folder.name} is wrong:\n{answer.output}"
    settings = 'format = "off"'
    listed = None
    if seed % 3 == 1:
        untouched = go_test(toolchain, encoded(source_files(base) | tests | contract))
        # A bug may show in TestMain alone.
        if untouched.passed != answer.passed:
            listed = _draw_listed(seed, answer, untouched)
            settings += f'\nrun = "required"\nrequired_tests = {json.dumps(listed)}'
    make_task(
        folder,
        source=source_files(base) | tests,
        contract=contract,
        reference=solved,
        mutable='["*.go", "*.txt"]',
        settings=settings,
        seconds=60,
    )
    candidates = generator.draw_candidates(chance, base, reference, position, count)
    return source_files(base), tests | contract, listed, candidates


def _judge_in_random_order(chance, root, toolchain, judge, task, patches):
    order = chance.sample(range(len(patches)), len(patches))
    verdicts = caches.on_cache(root, toolchain, judge, task, [patches[index] for index in order])
    return zip(order, verdicts, strict=True)


def compare_module(toolchain, seed, count, warm_cache, folder):
    """Three comparisons for each of `count` candidates. The task and the patches are left in `folder`."""
    chance, task = random.Random(seed), folder / f"module-{seed}"
    base, tests, listed, candidates = _draw_task(toolchain, seed, chance, task, count)
    patches = [diff(encoded(base), encoded(each.files)) for each in candidates]
    write(task / "candidates", {f"{index}.patch": patch for index, patch in enumerate(patches)})
    answers = [go_test(toolchain, encoded(each.files | tests), only=listed) for each in candidates]
    again = (
        f"  again: nox -s differential -- --seed {seed} --count {VERDICTS_A_CANDIDATE * count} --keep FOLDER"
    )
    try:
        warm = _judge_in_random_order(chance, warm_cache, toolchain, caches.lock_and_judge, task, patches)
    except RiidoError as error:
        return [Comparison("not locked", f"module {seed}, whose reference passes go test: {error}\n{again}")]
    with caches.new_cache() as root:
        new = _judge_in_random_order(chance, root, toolchain, caches.judge, task, patches)
    fast = _judge_in_random_order(chance, warm_cache, toolchain, caches.judge_fast, task, patches)
    comparisons = []
    for kind, verdicts in ("on the warm cache", warm), ("on a new cache", new), ("with --fail-fast", fast):
        for index, verdict in verdicts:
            lines = [
                f"module {seed}, candidate {index}, {kind}: {', '.join(candidates[index].steps)}",
                f"  go test: {answers[index]}",
                f"  riido: {describe(verdict)}",
                again,
            ]
            disagreement = None if agrees(verdict, answers[index]) else "\n".join(lines)
            comparisons.append(Comparison(answers[index].outcome, disagreement))
    return comparisons


def compare(toolchain, counts, folder, jobs):
    """Yield each module's comparisons as it ends. `counts` has the number of candidates for each seed."""
    caches.prime()
    with caches.new_cache() as warm_cache:
        yield from as_completed(
            lambda seed: compare_module(toolchain, seed, counts[seed], warm_cache, folder), counts, jobs
        )


def _counts(verdicts, first_seed):
    candidates = math.ceil(verdicts / VERDICTS_A_CANDIDATE)
    starts = range(0, candidates, CANDIDATES_A_MODULE)
    return {seed: min(CANDIDATES_A_MODULE, candidates - at) for seed, at in enumerate(starts, first_seed)}


def _arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=3000, help="verdicts, three for each candidate")
    parser.add_argument("--seed", type=int, default=1, help="the first module's; the next has one more")
    parser.add_argument("--jobs", type=int, default=processors(), help="modules at a time")
    parser.add_argument("--keep", type=Path, help="leave the tasks and their candidates in this new folder")
    arguments = parser.parse_args()
    if min(arguments.count, arguments.jobs) < 1:
        parser.error("--count and --jobs must be at least 1")
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists")
    return arguments


def main():
    arguments, started = _arguments(), time.monotonic()
    counts = _counts(arguments.count, arguments.seed)
    outcomes, disagreements = Counter(), 0
    with cache.scratch() as scratch:
        for comparisons in compare(releases.find(), counts, arguments.keep or scratch, arguments.jobs):
            for comparison in comparisons:
                outcomes[comparison.outcome] += 1
                if comparison.disagreement:
                    disagreements += 1
                    print(comparison.disagreement)
            shares = ", ".join(f"{outcome}: {count}" for outcome, count in sorted(outcomes.items()))
            progress = f"{outcomes.total()} of {VERDICTS_A_CANDIDATE * sum(counts.values())} verdicts"
            seconds = time.monotonic() - started
            print(f"{progress} in {seconds:.0f} s ({shares}); disagreements: {disagreements}", flush=True)
    return 1 if disagreements else 0


if __name__ == "__main__":
    sys.exit(main())
