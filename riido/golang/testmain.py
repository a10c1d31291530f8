"""riido's test driver: additions to package testing, and the main package of each test binary."""

import re
from pathlib import Path
from typing import NamedTuple

from riido.core.errors import Unavailable
from riido.golang.command import GOROOT
from riido.golang.toolchains import Toolchain

# The methods that driver/hooks.go.txt wraps, by the file that declares each.
_WRAPPED = {
    "testing.go": ("(t *T) report(", "(m *M) Run(", "(c *common) Fail("),
    "fuzz.go": ("(f *F) report(",),
    "match.go": ("(m *matcher) fullName(",),
    "example.go": ("(eg *InternalExample) processRunResult(",),
}
_TABLES = {
    "tests": ("InternalTest", "*testing.T"),
    "fuzzTargets": ("InternalFuzzTarget", "*testing.F"),
    "examples": ("InternalExample", ""),
}
TESTDEPS = "testing/internal/testdeps"


class Main(NamedTuple):
    source: str
    imports: list[str]
    # Whether it names a function of the package itself, and not only of its external tests.
    needs_package: bool


def overlay(toolchain: Toolchain) -> dict[str, bytes]:
    """The files to lay over the standard library, by their path in the sandbox."""
    driver = Path(__file__).with_name("driver")
    laid = {
        f"{GOROOT}/src/internal/riido/channel.go": (driver / "channel.go.txt").read_bytes(),
        f"{GOROOT}/src/testing/riido.go": (driver / "hooks.go.txt").read_bytes(),
    }
    for name, methods in _WRAPPED.items():
        text = (toolchain.root / "src/testing" / name).read_text("utf-8")
        for method in methods:
            receiver, _, call = method.rpartition(" ")
            if text.count(f"\nfunc {method}") != 1:
                raise Unavailable("no_toolchain", f"riido's test driver does not fit {toolchain.release}")
            text = text.replace(f"\nfunc {method}", f"\nfunc {receiver} riido{call[0].upper()}{call[1:]}")
        laid[f"{GOROOT}/src/testing/{name}"] = text.encode()
    return laid


def _symbol_prefix(path: str) -> str:
    """An import path as the linker spells it (objabi.PathToPrefix, for the characters that paths allow)."""
    folder, slash, last = path.rpartition("/")
    return folder + slash + last.replace(".", "%2e")


def rewrite(generated: str, package: str, linked: list[str], *, full: bool, extra: list[str]) -> Main:
    """Turn the main package that the go command generated into riido's.

    The go command has chosen the tests. Here they are named by symbol, so that one compiled main
    serves every candidate. `full` keeps testdeps, without which flags cannot select tests.
    """
    symbols = {"_test": _symbol_prefix(package), "_xtest": _symbol_prefix(f"{package}_test")}
    declarations, owners = [], set()

    def by_symbol(owner: str, name: str, parameter: str) -> str:
        owners.add(owner)
        declarations.append(
            f"//go:linkname {owner}_{name} {symbols[owner]}.{name}\nfunc {owner}_{name}({parameter})"
        )
        return f"{owner}_{name}"

    for table, (kind, parameter) in _TABLES.items():
        block = generated.partition(f"\nvar {table} = ")[2].partition("\n}\n")[0]
        rows = re.findall(r'(?m)^\t\{("\w+"), (_x?test)\.(\w+)(.*)$', block)
        entries = "".join(
            f"\t{{{n}, {by_symbol(owner, name, parameter)}{rest}\n" for n, owner, name, rest in rows
        )
        declarations.append(f"var {table} = []testing.{kind}{{\n{entries}}}")
    imports, steps = ["os", "testing"], ["os.Exit(m.Run())"]
    if test_main := re.search(r"(?m)^\t(_x?test)\.TestMain\(m\)$", generated):
        full, imports = True, [*imports, "reflect"]
        steps = [f"{by_symbol(test_main[1], 'TestMain', '*testing.M')}(m)"]
        steps.append('os.Exit(int(reflect.ValueOf(m).Elem().FieldByName("exitCode").Int()))')
    steps.insert(0, f"m := start({'testdeps.TestDeps{}' if full else 'nil'}, tests, fuzzTargets, examples)")
    if full:
        imports.append(TESTDEPS)
        steps[:0] = re.findall(r"(?m)^\t(testdeps\.\w+Path = .*)$", generated)
    lines = ["package main", *(f'import "{path}"' for path in imports)]
    lines += [f'import _ "{path}"' for path in ("unsafe", *extra, *linked)]
    lines += [*declarations, "//go:linkname start testing.riidoStart"]
    lines.append(
        f"func start(any, {', '.join(f'[]testing.{kind}' for kind, _ in _TABLES.values())}) *testing.M"
    )
    lines += ["func main() {", *steps, "}\n"]
    return Main("\n".join(lines), [*imports, *extra], "_test" in owners)
