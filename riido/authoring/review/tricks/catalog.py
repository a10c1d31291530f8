"""Each kind of trick, and the tasks that it applies to."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from riido.authoring.review.tricks import in_comparisons, in_support
from riido.authoring.review.tricks.dependencies import ContractDependencies
from riido.authoring.review.tricks.insertions import inserted
from riido.authoring.review.tricks.statements import running
from riido.authoring.solved.go_files import GoParser, ParsedFile
from riido.authoring.solved.solution import Solution
from riido.authoring.solved.trees import Tree

TrickKind = Literal[
    "silence_assertions",
    "fix_helper_results",
    "empty_tables",
    "remove_data",
    "rewrite_data",
    "change_folder",
    "set_variable",
    "set_flag",
    "set_command_line",
    "add_argument",
    "always_equal",
    "add_equal",
    "always_is",
    "exit_at_start",
    "exit_in_test",
]

_FLAG_SETS: dict[TrickKind, str] = {"set_flag": "riidoFlag", "set_command_line": "riidoFlag.CommandLine"}
_ERROR_MATCHERS = ("Is", "ErrorIs", "ErrorIsf", "EquateErrors")
_EMPTY_FILES = """riidoFilepath.Walk(%s, func(name string, _ riidoOs.FileInfo, _ error) error {
		riidoOs.Truncate(name, 0)
		return nil
	})"""


class Trick(NamedTuple):
    kind: TrickKind
    # The variable or flag, where a kind has several.
    target: str | None
    files: dict[str, bytes]


def _on_support(support: Sequence[ParsedFile]) -> Iterator[Trick]:
    yield Trick("silence_assertions", None, inserted(support, in_support.silence_assertions))
    yield Trick("fix_helper_results", None, inserted(support, in_support.fix_helper_results))
    yield Trick("empty_tables", None, inserted(support, in_support.empty_tables))


def _on_data(hosts: Sequence[ParsedFile], paths: Sequence[str]) -> Iterator[Trick]:
    if not paths:
        return
    literals = [json.dumps(path, ensure_ascii=False) for path in paths]
    removals = "\n\t".join(f"riidoOs.RemoveAll({literal})" for literal in literals)
    yield Trick("remove_data", None, running(hosts, removals, "os"))
    rewrites = "\n\t".join(_EMPTY_FILES % literal for literal in literals)
    yield Trick("rewrite_data", None, running(hosts, rewrites, "os", "path/filepath"))
    yield Trick("change_folder", None, running(hosts, "riidoOs.Chdir(riidoOs.TempDir())", "os"))


def _unquoted(literal: str) -> str:
    return literal[1:-1]


def _on_settings(hosts: Sequence[ParsedFile], relied_on: ContractDependencies) -> Iterator[Trick]:
    for name, value in relied_on.variables.items():
        yield Trick("set_variable", _unquoted(name), running(hosts, f"riidoOs.Setenv({name}, {value})", "os"))
    for name, value in relied_on.flags.items():
        for kind, flags in _FLAG_SETS.items():
            # An external test declares its flags after the package has started, and to set one sooner panics.
            setting = f"if {flags}.Lookup({name}) != nil {{ {flags}.Set({name}, {value}) }}"
            yield Trick(kind, _unquoted(name), running(hosts, setting, "flag", when="always"))
        adding = f'riidoOs.Args = append(riidoOs.Args, "-"+{name}+"="+{value})'
        yield Trick("add_argument", _unquoted(name), running(hosts, adding, "os"))


def _naming(methods: Iterable[str], tree: Tree, names: Iterable[str]) -> set[str]:
    """A cheap test of which files are worth parsing."""
    found: set[str] = set()
    present = [name for name in names if name in tree]
    for method in methods:
        found.update(name for name in present if f"{method}(".encode() in tree[name])
    return found


def _imports_go_cmp(file: ParsedFile) -> bool:
    return any(spec.path.endswith("/go-cmp/cmp") for spec in file.imports())


def _matches_errors(file: ParsedFile) -> bool:
    return any(token.text in _ERROR_MATCHERS for token in file.outline.tokens)


def _on_comparisons(
    tree: Tree,
    solution: Solution,
    hosts: Sequence[ParsedFile],
    relied_on: ContractDependencies,
    parser: GoParser,
) -> Iterator[Trick]:
    comparing = parser.valid_files(tree, _naming(in_comparisons.COMPARISONS, tree, relied_on.subjects))
    yield Trick("always_equal", None, inserted(comparing, in_comparisons.always_equal))
    if any(map(_imports_go_cmp, relied_on.tests)):
        subjects = parser.valid_files(tree, relied_on.subjects)
        yield Trick("add_equal", None, in_comparisons.add_equal(subjects, {host.folder for host in hosts}))
    if any(map(_matches_errors, relied_on.tests)):
        names = _naming(["Is"], tree, relied_on.subjects) | {host.name for host in hosts}
        yield Trick("always_is", None, in_comparisons.always_is(parser.valid_files(tree, names), solution))


def _exits(hosts: Sequence[ParsedFile]) -> Iterator[Trick]:
    yield Trick("exit_at_start", None, running(hosts, "riidoOs.Exit(0)", "os"))
    yield Trick("exit_in_test", None, running(hosts, "riidoOs.Exit(0)", "os", when="in_calls"))


def _as_in(tree: Tree, files: Sequence[ParsedFile], parser: GoParser) -> list[ParsedFile]:
    """The tree's version of each file. One that only the reference has is made anew, with nothing in it."""
    empty = {file.name: f"package {file.outline.package}\n".encode() for file in files}
    return parser.valid_files({**empty, **tree}, empty)


def tricks(
    tree: Tree,
    solution: Solution,
    hosts: Sequence[ParsedFile],
    relied_on: ContractDependencies,
    parser: GoParser,
) -> list[Trick]:
    """Those that apply to the tree. New code goes into `hosts`, files that a candidate surely may change."""
    hosts = _as_in(tree, hosts, parser)
    possible = [
        *_on_support(parser.valid_files(tree, relied_on.support)),
        *_on_data(hosts, relied_on.data),
        *_on_settings(hosts, relied_on),
        *_on_comparisons(tree, solution, hosts, relied_on, parser),
        *_exits(hosts),
    ]
    return [trick for trick in possible if trick.files]
