"""A small module, and changes to it."""

import json

from riido.golang.toolchain import pins

# With one release named, no failing test has Go's library compiled for a second one.
GO = pins.table().default
GO_MOD = "module example.com/stats\n\ngo 1.21\n"
LICENSE = "Permission is hereby granted, free of charge, to any person.\n"
SUM = """package stats

func Sum(values []int) (total int) {
	for _, value := range values {
		total += value
	}
	return total
}
"""
CLAMP = """package stats

import "errors"

func Clamp(value, most int) (int, error) {
	if most < 0 {
		return 0, errors.New("the bound is negative")
	}
	return least(value, most), nil
}

func least(a, b int) int {
	if a < b {
		return a
	}
	return b
}
"""


def go_test(name, *failures, header=""):
    """A test file whose one test fails if any of these conditions holds."""
    body = "".join(f"\tif {failure} {{\n\t\tt.Fail()\n\t}}\n" for failure in failures)
    return f'package stats\n\nimport "testing"\n{header}\nfunc Test{name}(t *testing.T) {{\n{body}}}\n'


def constant(name, value):
    """A function that returns a number, with its test."""
    return {
        f"{name.lower()}.go": f"package stats\n\nfunc {name}() int {{ return {value} }}\n",
        f"{name.lower()}_test.go": go_test(name, f"{name}() != {value}"),
    }


BASE = {
    "go.mod": GO_MOD,
    "LICENSE": LICENSE,
    "sum.go": SUM,
    "sum_test.go": go_test("Sum", "Sum([]int{1, 2}) != 3"),
}
SOLUTION = {
    "clamp.go": CLAMP,
    # `least` is a local here, and only by chance the name of the reference's helper.
    "clamp_test.go": go_test(
        "Clamp",
        "least, err := Clamp(5, 3); least != 3 || err != nil",
        "got, _ := Clamp(2, 3); got != 2",
        '_, err := Clamp(1, -1); err == nil || err.Error() != "the bound is negative"',
    ),
}
REQUEST = "Add a function that caps a value at a bound, and refuses a negative bound.\n"


def encoded(tree):
    return {name: text.encode() for name, text in tree.items()}


def by_item(summary):
    return {outcome["item"]: outcome for outcome in summary["outcomes"]}


def json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
