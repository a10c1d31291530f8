"""The tests of a generated module. They want whatever `go test` saw the reference give."""

import re
from dataclasses import dataclass

from tests.differential.model import Package, go_file

_EXPRESSIONS = {
    "limit": "len([{0}Limit]bool{{}})",
    "step": "{0}Step(3)",
    "record": "{0}NewRecord(5).Sum() + {0}NewRecord(7).Value",
    "box": "{0}Box[int64]{{Item: 4}}.Weigh()",
    "bonus": "{0}Bonus()",
    "mode": "{0}Mode()",
    "text": "{0}Text()",
    "captured": "{0}Captured()",
}
_EXPECT = """
func expect(t *testing.T, name string, got any, want string) {
	t.Run(name, func(t *testing.T) {
		if fmt.Sprint(got) != want {
			t.Errorf("observed %s as <%v>", name, got)
		}
	})
}
"""
# Large enough that `--fail-fast` builds a binary without it.
_BULK = f"""
func TestBulkKIND(t *testing.T) {{ t.Log(len("{"x" * 40_000}")) }}

func BenchmarkKIND(b *testing.B) {{}}
"""


@dataclass
class Suite:
    package: Package
    internal: bool
    external: bool
    # Other packages that the external tests import, which may import this one in turn.
    others: list[Package]
    observes_init: bool
    has_main: bool
    has_example: bool
    # Which of "internal", "external", "main" and "example" are in the contract, and not in the source.
    hidden: set[str]


def observed(output):
    """The values that tests reported when they wanted others."""
    return dict(re.findall(r"observed (\S+) as <(.*)>", output))


def _expectation(name, expression, wanted):
    return f'\texpect(t, "{name}", {expression}, "{wanted.get(name, "")}")\n'


def _test(title, package, qualifier, wanted, *, is_own):
    lines = [
        _expectation(f"{package.name}.{facet}", expression.format(qualifier), wanted)
        for facet, expression in _EXPRESSIONS.items()
    ]
    if is_own:
        lines.append(
            _expectation(f"{package.name}.aside", f"{qualifier}Aside{package.name.title()}()", wanted)
        )
    return f"\nfunc Test{title}(t *testing.T) {{\n{''.join(lines)}}}\n"


def _with_init(module, suite, kind, body, imports, wanted):
    """A file of tests, which notes its own `init` and checks the order if the suite does so."""
    name = suite.package.name
    imports = ["fmt", "testing", *imports]
    if suite.observes_init:
        journal = module.journal.name
        imports.append(module.import_path(module.journal))
        check = _expectation(f"{name}.order", f"{journal}.Order()", wanted)
        body += f'\nfunc init() {{ {journal}.Note("{name}.{kind}") }}\n'
        body += f"\nfunc TestOrder{kind.title()}(t *testing.T) {{\n{check}}}\n"
    return go_file(name if kind == "internal" else f"{name}_test", imports, _EXPECT + body)


def _external(module, suite, wanted):
    package = suite.package
    subjects = [package, *suite.others]
    body = ""
    for each in subjects:
        body += _test(f"Of{each.name.title()}", each, f"{each.name}.", wanted, is_own=each is package)
    if suite.internal:
        check = _expectation(f"{package.name}.exported", f"{package.name}.OwnText()", wanted)
        body += f"\nfunc TestExported(t *testing.T) {{\n{check}}}\n"
    return _with_init(module, suite, "external", body, map(module.import_path, subjects), wanted)


def _main(module, package, wanted):
    body = f"""
func TestMain(m *testing.M) {{
	code := m.Run()
	if fmt.Sprint({package.name}.Mode()) != "{wanted.get(f"{package.name}.mode", "")}" {{
		code = 1
	}}
	os.Exit(code)
}}
"""
    return go_file(f"{package.name}_test", ["fmt", "os", "testing", module.import_path(package)], body)


def _example(module, package, wanted):
    output = wanted.get(f"{package.name}.step", "")
    body = f"func ExampleStep() {{\n\tfmt.Println({package.name}.Step(3))\n\t// Output: {output}\n}}"
    return go_file(f"{package.name}_test", ["fmt", module.import_path(package)], body)


def suite_files(module, suites, wanted, has_bulk):
    """The test files of the source, and those of the contract."""
    source, contract = {}, {}
    for suite in suites:
        package, made = suite.package, {}
        if suite.internal:
            body = _test("Inside", package, "", wanted, is_own=True)
            made["internal"] = _with_init(module, suite, "internal", body, [], wanted)
        if suite.external:
            made["external"] = _external(module, suite, wanted)
        if suite.internal and suite.external:
            made["export"] = go_file(package.name, [], "var OwnText = text")
        if suite.has_main:
            made["main"] = _main(module, package, wanted)
        if suite.has_example:
            made["example"] = _example(module, package, wanted)
        for kind, text in made.items():
            if has_bulk and kind in ("internal", "external"):
                text += _BULK.replace("KIND", kind.title())
            layer = contract if kind in suite.hidden else source
            layer[package.file(f"{kind}_test.go")] = text
    return source, contract
