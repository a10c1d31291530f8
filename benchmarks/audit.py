"""An audit against the same table as a `go test`, its growth, and the check of frozen blobs.

Both sides start with Go's library compiled, and with a source file that neither has seen.
riido's time holds the build and the commit: as `audit all`, and as the three commands of its stages.
"""

import json
import os
import shutil
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

import tomli_w

from benchmarks.measure import RIIDO, finish, medians, report
from riido.core import shipped
from riido.core.git import freezing
from riido.golang.toolchain import releases

TOKENIZER = (shipped.RECIPES / "audits/tokenizer/tokenizer.go").read_text()
TOOLCHAIN = releases.find()
ENVIRONMENT = os.environ | {"GOROOT": str(TOOLCHAIN.root), "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
# An installed riido has its bytecode.
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)
TABLE_TEST = """package tokenizer

import (
	"reflect"
	"strconv"
	"testing"
)

var cases = []struct {
	line string
	want []string
}{
%s}

func TestTable(t *testing.T) {
	for name, split := range map[string]func(string) ([]string, error){%s} {
		for i, c := range cases {
			t.Run(name+strconv.Itoa(i), func(t *testing.T) {
				if got, err := split(c.line); err != nil || !reflect.DeepEqual(got, c.want) {
					t.Errorf("got %%q, %%v; want %%q", got, err, c.want)
				}
			})
		}
	}
}
"""
_rounds = count()


class Cost(NamedTuple):
    seconds: float
    # The peak memory of the largest process.
    mebibytes: float


def call(folder, *argv):
    started = time.perf_counter()
    process = subprocess.Popen(argv, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, argv
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)


def new_repository(folder):
    folder.mkdir()
    for args in ["init", "-q"], ["config", "user.name", "Sample"], ["config", "user.email", "s@example.com"]:
        call(folder, "git", *args)
    return folder


def make_table(folder, functions, cases):
    """Write one table twice: as a recipe with a file of cases, and as a test."""
    (new_repository(folder) / "go.mod").write_text("module example.com/tokenizer\n\ngo 1.22\n")
    recipe = {
        "schema": "riido.audit/1",
        "id": "table",
        "sources": [{"id": f"s{number}", "function": name} for number, name in enumerate(functions)],
        "properties": [{"id": "splits", "statement": "It splits.", "cases_file": "cases.jsonl"}],
    }
    (folder / "audit.toml").write_text(tomli_w.dumps(recipe))
    json_lines = []
    go_lines = []
    for number in range(cases):
        fields = [f"key{number}", str(number * 7919), "x" * (number % 9)]
        line = ",".join(fields)
        json_lines.append(json.dumps({"input": [line], "returns": [fields, None]}) + "\n")
        quoted = ", ".join(map(json.dumps, fields))
        go_lines.append(f'\t{{"{line}", []string{{{quoted}}}}},\n')
    (folder / "cases.jsonl").write_text("".join(json_lines))
    named = ", ".join(f'"{function}": {function}' for function in functions)
    (folder / "table_test.go").write_text(TABLE_TEST % ("".join(go_lines), named))
    return folder


def change_source(folder):
    (folder / "tokenizer.go").write_text(f"{TOKENIZER}\nconst Round = {time.time_ns()}\n")
    call(folder, "git", "add", "go.mod", "tokenizer.go")
    call(folder, "git", "commit", "-qm", "Change the source")


def audit(folder, observations, *, in_stages=False):
    change_source(folder)
    out = f"audit{next(_rounds)}"
    stages = [
        ["audit", "prepare", "audit.toml", "--out", f"{out}/input"],
        ["freeze", f"{out}/input"],
        ["audit", "run", "--in", f"{out}/input", "--out", f"{out}/results"],
    ]
    commands = stages if in_stages else [["audit", "all", "audit.toml", "--out", out]]
    costs = [call(folder, *RIIDO, *words) for words in commands]
    # Only the start is read, or this process would grow, and its children's peak with it.
    with open(folder / out / "results/results.json") as file:
        assert f'"match": {observations},' in file.read(2000)
    shutil.rmtree(folder / out / "results")
    return Cost(sum(cost.seconds for cost in costs), max(cost.mebibytes for cost in costs))


def against_go_test(folder, functions, cases, at_least):
    make_table(folder, functions, cases)
    rounds = [
        (
            audit(folder, 20_000).seconds,
            audit(folder, 20_000, in_stages=True).seconds,
            call(folder, f"{TOOLCHAIN.root}/bin/go", "test", ".").seconds,
        )
        for _ in range(10)
    ]
    # The first round fills the caches.
    ours, staged, theirs = map(median, zip(*rounds[1:], strict=True))
    name = f"audit of {len(functions)} x {cases:,} observations against go test, times faster"
    report(name, theirs / ours, f"{ours:.2f} s against {theirs:.2f} s", at_least=at_least)
    report("the same, as three commands", theirs / staged, f"{staged:.2f} s")


def median_cost(root, cases):
    folder = make_table(root / f"growth{cases}", ["Strict"], cases)
    costs = [audit(folder, cases) for _ in range(3)]
    return Cost(median(cost.seconds for cost in costs), median(cost.mebibytes for cost in costs))


def report_growth(what, unit, small, large):
    detail = f"{small:.1f} {unit} to {large:.1f} {unit}"
    report(f"audit {what}, 200,000 against 20,000 observations", large / small, detail, at_most=10)


def growth(root):
    small = median_cost(root, 20_000)
    large = median_cost(root, 200_000)
    report_growth("time", "s", small.seconds, large.seconds)
    report_growth("memory", "MiB", small.mebibytes, large.mebibytes)


def frozen_blobs(folder):
    contents = {f"prepared/{n}.json": json.dumps({"n": n, "text": "x" * 2000}).encode() for n in range(1000)}
    (new_repository(folder) / "prepared").mkdir()
    for name, data in contents.items():
        (folder / name).write_bytes(data)
    commit = freezing.freeze([folder / "prepared"]).commit

    def one_by_one():
        for name, data in contents.items():
            assert subprocess.check_output(["git", "show", f"{commit}:{name}"], cwd=folder) == data

    ours, theirs = medians(lambda: freezing.require_frozen(folder, commit, contents), one_by_one)
    detail = f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms"
    report("1,000 frozen blobs against one git show each, times faster", theirs / ours, detail, at_least=20)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        against_go_test(root / "one", ["Strict"], 20_000, at_least=1.3)
        against_go_test(root / "four", ["Strict", "EveryComma", "QuotedEscapes", "Partial"], 5000, None)
        growth(root)
        frozen_blobs(root / "blobs")
    finish()
