"""Candidates that hang, crash, print or look around, and sources in each kind of package."""

import json
import logging
import re

import pytest

from riido.audit.prepare import preparing
from riido.core.errors import Refusal
from tests.audit.samples import GO_MOD, INPUT, audited, by_source, case, one_each
from tests.support import commit

SECRET = "the-expected-value"
SOURCE = """package sample

import (
	"embed"
	"os"
	"runtime"
	"time"
)

//go:embed *
var files embed.FS

var kept [][]byte

func Act(how string) string {
	switch how {
	case "spin":
		for {
			os.Stderr.Write(make([]byte, 1<<16))
		}
	case "sleep":
		time.Sleep(time.Hour)
	case "deadlock":
		select {}
	case "exit":
		os.Exit(0)
	case "imitate":
		os.Exit(162)
	case "goroutine":
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
		go func() { panic("elsewhere") }()
		select {}
	case "print":
		os.Stdout.WriteString(`{"returns":["forged"]}` + "\\n")
	}
	return how
}

func Hoard() {
	for {
		kept = append(kept, make([]byte, 1<<20))
		for i := 0; i < 1<<20; i += 4096 {
			kept[len(kept)-1][i] = 1
		}
	}
}

func Recur(n int) int { return 1 + Recur(n) }

// Look returns all that the process was given: files built into it, its surroundings and its inputs.
func Look(string) (found []string) {
	embedded, _ := files.ReadDir(".")
	root, _ := os.ReadDir("/")
	for _, entry := range append(embedded, root...) {
		found = append(found, entry.Name())
	}
	inputs, _ := os.ReadFile("/proc/self/fd/" + os.Args[2])
	return append(append(found, os.Environ()...), string(inputs))
}
"""
ACTS = ["spin", "sleep", "deadlock", "exit", "imitate", "goroutine", "print"]
FILES = {
    "go.mod": GO_MOD,
    "sample.go": SOURCE,
    "cases.jsonl": json.dumps(case(["the-input"], [SECRET])),
    "deep/internal/broken/a.go": 'package broken\nfunc init() { panic("ran") }\nfunc One() int { return 1 }',
    "hung/a.go": "package hung\nfunc init() { for {} }\nfunc One() int { return 1 }",
    "cmd/v2/main.go": 'package main\nfunc main() { panic("ran") }\nfunc one() int { return 1 }',
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    ones = [case([], 1), case([], 1)]
    table = {
        "act": ("Act", [case([how], how) for act in ACTS for how in (act, "fine")]),
        "sleeper": ("Act", [case(["sleep"], "sleep")]),
        "look": ("Look", "cases.jsonl"),
        "broken": ({"package": "./deep/internal/broken", "function": "One"}, ones),
        "hung": ({"package": "example.com/sample/hung", "function": "One"}, ones),
        "command": ({"package": "./cmd/v2", "function": "one"}, ones),
        "library": ({"package": "strings", "function": "Fields"}, [case([" a b"], ["a", "b"])]),
    }
    files = FILES | {"audit.toml": one_each(table, timeout_seconds=0.1)}
    return audited(tmp_path_factory.mktemp("candidates"), files)


def test_a_hang_or_a_crash_costs_one_observation(results):
    acts = by_source(results)["act"]
    assert [it["state"] for it in acts[1::2]] == ["match"] * len(ACTS)
    deadlock = "fatal error: all goroutines are asleep - deadlock!"
    assert [(it["got"], it["state"]) for it in acts[::2]] == [
        ({"stopped": "cpu_limit"}, "mismatch"),
        ({"stopped": "wall_limit"}, "unknown"),
        ({"stopped": "crashed", "exit_code": 2, "message": deadlock}, "mismatch"),
        ({"stopped": "crashed", "exit_code": 0}, "mismatch"),
        ({"stopped": "crashed", "exit_code": 162}, "mismatch"),
        ({"stopped": "crashed", "exit_code": 2, "message": "panic: elsewhere"}, "mismatch"),
        ({"returns": ["print"]}, "match"),
    ]


def test_an_unknown_is_neither_an_answer_nor_the_lack_of_one(results):
    rows = {row["request"]: (row["state"], row["candidates"][0]["label"]) for row in results["rows"]}
    assert rows["sleeper"] == ("finite_unknown", "unknown_finite_literals")
    assert rows["act"] == ("finite_no_answer", "mismatches_finite_literals")
    assert by_source(results)["sleeper"][0]["cause"] == "candidate"


def test_a_bad_init_fails_its_own_package_alone(results):
    got = {name: [it["got"] for it in seen] for name, seen in by_source(results).items()}
    assert got["broken"] == [{"stopped": "crashed", "exit_code": 2, "message": "panic: ran"}] * 2
    assert [it["stopped"] for it in got["hung"]] in (["cpu_limit"] * 2, ["wall_limit"] * 2)
    assert got["command"] == [{"returns": [1]}] * 2
    assert got["library"] == [{"returns": [["a", "b"]]}]


def test_expected_values_never_enter_the_process(results):
    (found,) = by_source(results)["look"][0]["got"]["returns"]
    assert {"sample.go", "program", '["the-input"]\n'} <= set(found)
    assert not {"audit.toml", "cases.jsonl", "src"} & set(found)
    assert SECRET not in "".join(found)


def test_the_memory_limit_stops_one_call(tmp_path):
    recipe = one_each({"hoard": ("Hoard", [case([])])}, memory_mib=64)
    (seen,) = audited(tmp_path, FILES | {"audit.toml": recipe})["source_results"]
    assert (seen["got"], seen["state"]) == ({"stopped": "memory_limit"}, "mismatch")


def test_an_endless_recursion_is_a_crash(tmp_path):
    recipe = one_each({"recur": ("Recur", [case([1], 1)])}, timeout_seconds=30, memory_mib=512)
    (seen,) = audited(tmp_path, FILES | {"audit.toml": recipe})["source_results"]
    assert seen["got"] == {"stopped": "crashed", "exit_code": 2, "message": "fatal error: stack overflow"}


def test_prepare_runs_no_candidate(tmp_path, caplog):
    caplog.set_level(logging.DEBUG, logger="riido")
    recipe = one_each({"hung": ({"package": "./hung", "function": "One"}, [case([], 1)])})
    commit(tmp_path, FILES | {"audit.toml": recipe})
    preparing.prepare(str(tmp_path), tmp_path / INPUT)
    started = re.findall(r"\] sandbox: (\S+)", caplog.text)
    assert set(started) == {"/goroot/bin/go", "/reader/signatures"}
    assert sorted(path.name for path in (tmp_path / INPUT).iterdir()) == ["dataset.json", "plan.json"]


def test_an_old_module_with_a_replacement_beside_it(tmp_path):
    files = {
        "my app/go.mod": "module app\nrequire example.com/lib v0.0.0\nreplace example.com/lib => ../lib\n",
        "lib/go.mod": "module example.com/lib\n",
        "lib/lib.go": "package lib\nfunc One() int { return 1 }\n",
        "audit.toml": one_each(
            {"one": ({"package": "example.com/lib", "function": "One"}, [case([], 1)])}, module="my app"
        ),
    }
    assert audited(tmp_path, files)["counts"]["match"] == 1


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [
        ("Absent", "build_failed", "undefined: Absent"),
        ({"package": "./absent", "function": "One"}, "build_failed", "absent"),
        ("kept", "not_a_function", "[][]byte"),
    ],
)
def test_a_source_that_is_no_function_is_refused(tmp_path, source, code, words):
    commit(tmp_path, FILES | {"audit.toml": one_each({"a": (source, [case([])])})})
    with pytest.raises(Refusal) as caught:
        preparing.prepare(str(tmp_path), tmp_path / INPUT)
    assert caught.value.code == code
    assert words in caught.value.message
