"""Compare riido with `go test` on mutants of published modules: `nox -s mutants -- --help`."""

import argparse
import random
import sys
import time
from collections import Counter
from itertools import zip_longest
from typing import NamedTuple

from riido.api import RiidoError, Verifier, lock_task
from riido.core import cache
from riido.core.system.threads import as_completed, processors
from riido.golang.modules import downloads
from riido.golang.toolchain import releases
from riido.patch.diffs import diff
from tests.differential.mutation import mutants_of
from tests.differential.oracle import agrees, describe, go_list, go_test
from tests.samples import encoded, go, make_task


class Subject(NamedTuple):
    module: str
    version: str
    checksum: str
    # The folders of the packages to change. Others of the module import each.
    lowest: tuple[str, ...]
    # Its part of every 300 mutants. A module that is slow to test has fewer.
    share: int
    # When a test binary is cut short: processor time for riido, and wall time for `go test`.
    seconds: int
    go_mod: str | None = None


SUBJECTS = {
    "go-cmp": Subject(
        "github.com/google/go-cmp",
        "v0.7.0",
        "h1:wk8382ETsv4JYUZwIsn6YpYiWiBsYLSJiTsyBybVuN8=",
        ("cmp/internal/diff", "cmp/internal/function", "cmp/internal/value"),
        share=50,
        seconds=15,
    ),
    "zap": Subject(
        "go.uber.org/zap",
        "v1.27.0",
        "h1:aJMhYGrd5QSmlpLMr2MftRKl7t8J8PTZPA732ud/XR8=",
        ("buffer", "internal/exit", "internal/stacktrace", "zapcore"),
        share=25,
        seconds=20,
    ),
    "testify": Subject(
        "github.com/stretchr/testify",
        "v1.10.0",
        "h1:Xv5erBjTwe/5IxqUQTdXv5kgmIvbHo3QQyRwhJsOfJA=",
        ("assert",),
        share=25,
        seconds=20,
    ),
    "go-yaml": Subject(
        "github.com/goccy/go-yaml",
        "v1.17.1",
        "h1:LI34wktB2xEE3ONG/2Ar54+/HJVBriAGJ55PHls4YuY=",
        ("ast", "scanner", "token"),
        share=30,
        seconds=15,
    ),
    "hcl": Subject(
        "github.com/hashicorp/hcl",
        "v1.0.0",
        "h1:0Anlzjpi4vEasTeNFn2mLJgTSwt0+6sfsiTG8qcWGx4=",
        ("hcl/ast", "hcl/scanner", "hcl/strconv", "hcl/token", "json/scanner", "json/token"),
        share=70,
        seconds=5,
    ),
    "glob": Subject(
        "github.com/gobwas/glob",
        "v0.2.3",
        "h1:A4xDbljILXROh+kObIiy5kIaPYD8e96x1tgBhUI5J+Y=",
        ("match", "syntax/ast", "syntax/lexer", "util/runes", "util/strings"),
        share=100,
        seconds=5,
        go_mod="module github.com/gobwas/glob\n\ngo 1.16\n",
    ),
}
# Of each module's mutants, this many are judged again once all the others have been.
REPEATED = 3
MORE_ANSWERS = 16
# A task needs a bug. It is in a package of its own, so that the base has the published packages unchanged.
_BUG = {"solved/solved.go": "package solved\n\nconst Solved = false\n"}
_FIX = {"solved/solved.go": "package solved\n\nconst Solved = true\n"}
_TEST = "func TestSolved(t *testing.T) {\n\tif !Solved {\n\t\tt.Fail()\n\t}\n}"
_CONTRACT = {"solved/solved_test.go": go(_TEST, "testing", package="solved")}


def _choose_mutants(toolchain, subject, tree, chance, count):
    """Take from each package in turn, so that the small ones have their part."""
    packages = {each["ImportPath"]: each for each in go_list(toolchain, tree)}
    imported = {path for each in packages.values() for path in each.get("Imports", ())}
    by_package = []
    for folder in subject.lowest:
        path = f"{subject.module}/{folder}"
        assert path in imported, f"only tests import {path}"
        names = [f"{folder}/{name}" for name in packages[path]["GoFiles"]]
        found = [each for name in names if b'"testing"' not in tree[name] for each in mutants_of(tree, name)]
        assert found, f"{path} has nothing to mutate"
        by_package.append(chance.sample(found, len(found)))
    return [each for turn in zip_longest(*by_package) for each in turn if each][:count]


class Session:
    """One module, locked, and what `go test` said of each of its mutants."""

    def __init__(self, toolchain, name, folder):
        self.toolchain, self.name, self.subject = toolchain, name, SUBJECTS[name]
        subject = self.subject
        published = downloads.module_tree(toolchain, subject.module, subject.version, subject.checksum)
        self.base = published | encoded(_BUG | {"go.mod": subject.go_mod})
        self.reference = self.base | encoded(_FIX)
        make_task(
            folder / name,
            source=self.base,
            contract=_CONTRACT,
            reference=_FIX,
            mutable='["*.go"]',
            settings='format = "off"',
            seconds=subject.seconds,
        )
        task = lock_task(folder / name)
        self.verifier, self.excluded = Verifier(task), task.lock.excluded_tests
        self.fast_verifier = Verifier(task, fail_fast=True)
        self.answers = {}

    def ask_go(self, tree, **options):
        tree = tree | encoded(_CONTRACT)
        return go_test(self.toolchain, tree, excluded=self.excluded, seconds=self.subject.seconds, **options)

    def compare(self, mutant):
        """None if the two agree; otherwise `fault` or `flaky`. With no mutant, compare the reference."""
        tree = mutant.apply(self.reference) if mutant else self.reference
        if mutant not in self.answers:
            self.answers[mutant] = self.ask_go(tree)
        answer, patch = self.answers[mutant], diff(self.base, tree)
        verdict = self.verifier.verify(patch)
        if agrees(verdict, answer):
            verdict = self.fast_verifier.verify(patch)
        if agrees(verdict, answer):
            return None
        # Some modules use chance, as go-cmp does. Then `go test` too must give riido's result at times.
        kind = "fault"
        for _ in range(MORE_ANSWERS):
            if agrees(verdict, again := self.ask_go(tree, reuse_results=False)):
                kind = "flaky"
                break
        lines = [
            f"{kind} in {self.name}: {mutant or 'the reference'}",
            f"  go test: {answer}",
            f"  go test again: {again}",
            f"  riido: {describe(verdict)}",
        ]
        print("\n".join(lines), flush=True)
        return kind


def compare_module(toolchain, name, count, seed, jobs):
    """Print the module's totals, and return how many disagreements it had of each kind."""
    started, chance = time.monotonic(), random.Random(f"{name} {seed}")
    with cache.scratch() as folder:
        try:
            session = Session(toolchain, name, folder)
        except RiidoError as error:
            print(f"fault in {name}: it cannot be locked: {error}", flush=True)
            return Counter(fault=1)
        results = [session.compare(None)]
        unchanged = session.answers[None]
        assert unchanged.outcome == "passes", f"{name} without a mutant {unchanged}"
        prepared = time.monotonic()
        mutants = _choose_mutants(toolchain, session.subject, session.reference, chance, count)
        repeated = chance.sample(mutants, min(REPEATED, len(mutants)))
        results += as_completed(session.compare, mutants, jobs)
        results += as_completed(session.compare, repeated, jobs)
    outcomes, kinds = Counter(session.answers[each].outcome for each in mutants), Counter(results)
    shares = ", ".join(f"{outcome}: {number}" for outcome, number in sorted(outcomes.items()))
    print(
        f"{name}: {len(mutants)} mutants ({shares}), {len(repeated)} of them judged twice; "
        f"{unchanged.passes} tests, and {sum(map(len, session.excluded.values()))} excluded; "
        f"{prepared - started:.0f} s to prepare, {time.monotonic() - prepared:.0f} s to compare; "
        f"faults: {kinds['fault']}, flaky: {kinds['flaky']}",
        flush=True,
    )
    for package, tests in session.excluded.items():
        print(f"  excluded from {package}: {' '.join(tests)}", flush=True)
    return kinds


def _arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modules", nargs="+", choices=SUBJECTS, default=list(SUBJECTS))
    parser.add_argument("--count", type=int, help="mutants of each module, in place of its share of 300")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=processors(), help="mutants at a time")
    arguments = parser.parse_args()
    if arguments.jobs < 1 or (arguments.count is not None and arguments.count < 1):
        parser.error("--count and --jobs must be at least 1")
    return arguments


def main():
    arguments, toolchain, kinds = _arguments(), releases.find(), Counter()
    for name in arguments.modules:
        count = arguments.count or SUBJECTS[name].share
        kinds += compare_module(toolchain, name, count, arguments.seed, arguments.jobs)
    print(f"in all, faults: {kinds['fault']}, flaky: {kinds['flaky']}")
    return 1 if kinds["fault"] else 0


if __name__ == "__main__":
    sys.exit(main())
