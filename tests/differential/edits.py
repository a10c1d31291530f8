"""Changes to one package of a generated module.

They are grouped by what they usually do, to keep the shares fair. Only `go test` says what they did.
"""

from tests.differential.model import Package

# Some are ready for `init` early and some late, and package testing does not import them all.
LIBRARY = (
    *("bufio", "container/list", "context", "encoding/csv", "encoding/hex", "errors", "hash/crc32"),
    *("math/rand", "os", "sort", "strings", "text/tabwriter", "time", "unicode", "unicode/utf8"),
)


def _file_name(chance):
    return f"{chance.choice('adnz')}_extra{chance.randrange(100)}.go"


def _importable(module, package):
    return [each for each in module.packages if each is not package and each.name != "main"]


def change_layout(chance, module, package):
    package.padding += chance.randint(1, 3)
    package.value_first = chance.random() < 0.5


def toggle_inlining(chance, module, package):
    package.inlinable = not package.inlinable


def add_comment(chance, module, package):
    package.appendix += f"// Revision {chance.randrange(1000)}.\n"


def add_function(chance, module, package):
    package.appendix += f"func Unused{chance.randrange(10**6)}() int {{ return Step(Limit) }}\n"


def rename_file(chance, module, package):
    package.core_file = chance.choice(["base.go", "work.go"])


def add_idle_file(chance, module, package):
    package.extras[_file_name(chance)] = "func init() { bonus += 0 }"


def delete_idle_file(chance, module, package):
    package.extras.pop("idle.go", None)


def add_file_for_another_system(chance, module, package):
    package.extras[chance.choice(["other_plan9.go", "other_wasm.go"])] = "var Limit = undefined"


def swap_constraints(chance, module, package):
    """The same value comes from the other file."""
    package.modes = dict(zip(package.modes, reversed(package.modes.values()), strict=True))


def split_asset(chance, module, package):
    if package.assets and "m.txt" in package.assets:
        text = package.assets.pop("m.txt")
        package.assets |= {"m1.txt": text[:1], "m2.txt": text[1:], "_draft.txt": "unseen"}


def add_package(chance, module, package):
    name = f"{chance.choice('agz')}new{len(module.packages)}{chance.randrange(100)}"
    added = Package(name, name, notes_init=chance.random() < 0.3)
    module.packages.insert(0, added)
    if chance.random() < 0.7:
        package.blank_imports.append(module.import_path(added))


def delete_spare_package(chance, module, package):
    module.packages = [each for each in module.packages if each.name not in ("spare", "main")]


def import_library(chance, module, package):
    package.blank_imports.append(chance.choice(LIBRARY))


def change_constant(chance, module, package):
    package.limit += chance.randint(1, 3)


def change_function(chance, module, package):
    package.factor += chance.randint(1, 3)


def change_generic(chance, module, package):
    package.weight += chance.randint(1, 3)


def change_aside(chance, module, package):
    package.aside += chance.randint(1, 3)


def change_asset(chance, module, package):
    package.assets = (package.assets or {}) | {chance.choice(["a.txt", "m.txt"]): "new"}


def change_constrained_file(chance, module, package):
    package.modes = {"mode_a.go": ("!linux", 1), "mode_b.go": ("linux", chance.randint(10, 12))}


def add_file(chance, module, package):
    package.extras[_file_name(chance)] = "func init() { bonus = 2*bonus + 1 }"


def delete_file(chance, module, package):
    package.extras.pop("more.go", None)


def rename_file_past_another(chance, module, package):
    """Files run their `init` in the order of their names."""
    if "more.go" in package.extras:
        package.extras["a_more.go"] = package.extras.pop("more.go")


def change_library_imports(chance, module, package):
    package.blank_imports = [] if package.blank_imports else chance.sample(LIBRARY, chance.choice([1, 2]))


def import_package(chance, module, package):
    """This may close a cycle, in the package or only in its tests."""
    if others := _importable(module, package):
        package.blank_imports.append(module.import_path(chance.choice(others)))


def drop_import(chance, module, package):
    package.imports = package.imports[1:]


def add_panic(chance, module, package):
    if chance.random() < 0.5:
        package.first_statement = 'if n == 3 { panic("three") }'
    else:
        package.extras[_file_name(chance)] = 'func init() { panic("early") }'


def use_undefined_name(chance, module, package):
    package.appendix += "var _ = undefined\n"


def break_syntax(chance, module, package):
    package.extras[_file_name(chance)] = "func broken( {"


def leave_variable_unused(chance, module, package):
    package.first_statement = "unused := n"


def make_constant_negative(chance, module, package):
    """Only the tests, which take it as an array's length, stop compiling."""
    package.limit = -1000


def use_newer_language(chance, module, package):
    package.first_statement = "for range 2 {}"


def select_both_or_neither(chance, module, package):
    constraint = chance.choice(["linux", "!linux"])
    package.modes = {"mode_a.go": (constraint, 1), "mode_b.go": (constraint, 1)}


def delete_assets(chance, module, package):
    package.assets = {}


def import_missing_package(chance, module, package):
    package.blank_imports.append(f"{module.path}/missing")


def import_importer(chance, module, package):
    importers = [each for each in module.packages if each.reaches(package)]
    package.blank_imports.append(module.import_path(chance.choice(importers or [package])))


def delete_package(chance, module, package):
    module.packages = [each for each in module.packages if each is not package]


HARMLESS = (
    *(change_layout, change_layout, toggle_inlining, add_comment, add_function, rename_file, add_idle_file),
    *(delete_idle_file, add_file_for_another_system, swap_constraints, split_asset, add_package),
    *(delete_spare_package, import_library, import_library),
)
WRONG = (
    *(change_constant, change_function, change_generic, change_asset, change_constrained_file, add_file),
    *(delete_file, rename_file_past_another, change_library_imports, change_library_imports),
    *(import_package, drop_import, add_panic, change_aside),
)
BREAKING = (
    *(use_undefined_name, break_syntax, leave_variable_unused, make_constant_negative, use_newer_language),
    *(select_both_or_neither, delete_assets, import_missing_package, import_importer, delete_package),
)
