"""A small Go module as data, and its files.

Every package offers the same functions, each built on those of the packages that it imports. So
a constant, an inlined function, a generic body or a struct's layout reaches all of its importers.
"""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Package:
    folder: str
    name: str
    imports: list["Package"] = field(default_factory=list)
    # Import paths that serve only to change the order of `init`.
    blank_imports: list[str] = field(default_factory=list)
    limit: int = 1
    factor: int = 1
    weight: int = 1
    # The result of a function that only the package's own tests call.
    aside: int = 1
    inlinable: bool = True
    padding: int = 1
    value_first: bool = True
    notes_init: bool = True
    # The texts to embed, by file name. None means that the package embeds nothing.
    assets: dict[str, str] | None = None
    # A constraint and the value of `mode`, by file name.
    modes: dict[str, tuple[str, int]] = field(default_factory=dict)
    # Declarations, by the name of the file that holds them.
    extras: dict[str, str] = field(default_factory=dict)
    # A statement at the start of `Step`, and declarations at the end of its file.
    first_statement: str = ""
    appendix: str = ""
    core_file: str = "core.go"

    def file(self, name):
        return f"{self.folder}/{name}" if self.folder else name

    def reaches(self, other):
        return any(each is other or each.reaches(other) for each in self.imports)


@dataclass(eq=False)
class Module:
    path: str
    language: str
    # The package that records the order of `init`.
    journal: Package
    # Each comes after those that it imports.
    packages: list[Package]

    def import_path(self, package):
        return f"{self.path}/{package.folder}" if package.folder else self.path


def go_file(name, imports, body, blank_imports=()):
    lines = [f'import "{path}"\n' for path in sorted(set(imports))]
    lines += [f'import _ "{path}"\n' for path in blank_imports]
    return f"package {name}\n\n{''.join(lines)}\n{body.strip()}\n"


def _core(module, package):
    def imported(template):
        return "".join(template.format(each.name) for each in package.imports)

    fields = [f"Padding [{package.padding}]int", *(f"Of{p.name} {p.name}.Record" for p in package.imports)]
    fields.insert(0 if package.value_first else len(fields), "Value int")
    directive = "" if package.inlinable else "//go:noinline"
    body = f"""
const Limit = {package.limit}{imported(" + {0}.Limit")}

{directive}
func Step(n int) int {{
	{package.first_statement}
	return n*{package.factor}{imported(" + {0}.Step(n)")}
}}

type Record struct {{ {"; ".join(fields)} }}

//go:noinline
func NewRecord(n int) *Record {{
	return &Record{{Value: n{imported(", Of{0}: *{0}.NewRecord(n + 1)")}}}
}}

func (r *Record) Sum() int {{ return r.Value{imported(" + 3*r.Of{0}.Value + r.Of{0}.Sum()")} }}

type Box[T ~int | ~int64] struct{{ Item T }}

func (b Box[T]) Weigh() T {{ return b.Item*{package.weight}{imported(" + {0}.Box[T]{{Item: 2}}.Weigh()")} }}

var bonus int

func Bonus() int {{ return bonus{imported(" + {0}.Bonus()")} }}

func Mode() int {{ return mode{imported(" + {0}.Mode()")} }}

func Text() string {{ return text(){imported(" + {0}.Text()")} }}

// Captured depends on the language version.
func Captured() int {{
	var seen []*int
	for i := 0; i < 3; i++ {{
		seen = append(seen, &i)
	}}
	return *seen[0]
}}

{package.appendix}
"""
    return go_file(package.name, map(module.import_path, package.imports), body)


def _start(module, package):
    if not package.notes_init:
        return go_file(package.name, [], "")
    note = f"{module.journal.name}.Note"
    body = f'var _ = {note}("{package.name}.var")\n\nfunc init() {{ {note}("{package.name}") }}'
    return go_file(package.name, [module.import_path(module.journal)], body)


_EMBEDDED_TEXT = """
//go:embed assets
var assets embed.FS

func text() (all string) {
	entries, _ := assets.ReadDir("assets")
	for _, entry := range entries {
		data, _ := assets.ReadFile("assets/" + entry.Name())
		all += string(data)
	}
	return all
}
"""
_JOURNAL = """
var order string

func Note(event string) bool {
	order += event + ","
	return true
}

func Order() string { return order }
"""


def _package_files(module, package):
    made = {package.core_file: _core(module, package), "start.go": _start(module, package)}
    aside = f"func Aside{package.name.title()}() int {{ return {package.aside} }}"
    made["aside.go"] = go_file(package.name, [], aside, package.blank_imports)
    plain = ""
    if package.assets is None:
        plain += 'func text() string { return "t" }\n'
    else:
        made["text.go"] = go_file(package.name, ["embed"], _EMBEDDED_TEXT)
        made |= {f"assets/{name}": text for name, text in package.assets.items()}
    if not package.modes:
        plain += "const mode = 1\n"
    for name, (constraint, mode) in package.modes.items():
        header = f"//go:build {constraint}\n\n" if constraint else ""
        made[name] = header + go_file(package.name, [], f"const mode = {mode}")
    if package.name == "main":
        plain += "func main() {}\n"
    made["plain.go"] = go_file(package.name, [], plain)
    made |= {name: go_file(package.name, [], body) for name, body in package.extras.items()}
    return {package.file(name): text for name, text in made.items()}


def source_files(module):
    """All but the tests."""
    made = {
        "go.mod": f"module {module.path}\n\ngo {module.language}\n",
        module.journal.file("journal.go"): go_file(module.journal.name, [], _JOURNAL),
    }
    for package in module.packages:
        made |= _package_files(module, package)
    return made
