"""Small audits, made as a person makes them."""

import json
import os
from unittest import mock

import tomli_w

from riido.audit.prepare import preparing
from riido.audit.run import running
from riido.core.git import freezing
from tests.support import IDENTITY, commit

GO_MOD = "module example.com/sample\n\ngo 1.21\n"
INPUT, RESULTS = "evidence/audits/sample/input", "evidence/audits/sample/results"
DOUBLING = """package sample

// Double is right.
func Double(n int) int { return 2 * n }

func Square(n int) int { return n * n }
"""


def _source(name, function):
    if isinstance(function, dict):
        return {"id": name, **function}
    return {"id": name, "function": function}


def _property(name, cases):
    key = "cases_file" if isinstance(cases, str) else "cases"
    return {"id": name, "statement": f"It is {name}.", key: cases}


def recipe(sources, properties, rows=(), **settings):
    """`sources` gives each id its function or its table, and `properties` each id its cases or their file."""
    return tomli_w.dumps(
        {
            "schema": "riido.audit/1",
            "id": "sample",
            "sources": [_source(name, it) for name, it in sources.items()],
            "properties": [_property(name, it) for name, it in properties.items()],
            "rows": list(rows),
            **settings,
        }
    )


def one_each(table, **settings):
    """A recipe that asks each source its own cases. `table` has (source, cases) by id."""
    rows = [{"request": name, "property": name, "candidates": [name]} for name in table]
    sources = {name: source for name, (source, _) in table.items()}
    properties = {name: cases for name, (_, cases) in table.items()}
    return recipe(sources, properties, rows, **settings)


def case(arguments, *results):
    return {"input": arguments, "returns": list(results)}


SMALL = {
    "go.mod": GO_MOD,
    "sample.go": DOUBLING,
    "audit.toml": recipe({"double": "Double", "square": "Square"}, {"doubled": [case([2], 4), case([3], 6)]}),
}


def freeze(*paths):
    with mock.patch.dict(os.environ, IDENTITY):
        return freezing.freeze(paths).commit


def frozen(repository, files):
    commit(repository, files)
    preparing.prepare(str(repository / "audit.toml"), repository / INPUT)
    freeze(repository / INPUT)
    return repository


def audited(repository, files):
    running.run(frozen(repository, files) / INPUT, repository / RESULTS)
    return json.loads((repository / RESULTS / "results.json").read_text())


def by_source(results):
    found = {}
    for observation in results["source_results"]:
        found.setdefault(observation["source"], []).append(observation)
    return found
