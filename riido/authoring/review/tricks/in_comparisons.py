"""Tricks in the code under test, which make its values or its errors match anything."""

from collections.abc import Collection, Iterator, Sequence

from riido.authoring.review.tricks.functions import GoFunction, functions_of
from riido.authoring.review.tricks.insertions import Insertion, at_end, inserted, return_at_once
from riido.authoring.solved.go_files import ParsedFile
from riido.authoring.solved.solution import Solution

# Each method that compares, with the type of its result.
COMPARISONS = {"Equal": "bool", "Equals": "bool", "Compare": "int", "Cmp": "int"}
_EQUAL = {"bool": "true", "int": "0"}
_WILD_ERROR = """
type riidoWild struct{ error }

func (riidoWild) Is(error) bool { return true }

func riidoWiden(err error) error {
	if err == nil {
		return nil
	}
	return riidoWild{err}
}
"""


def always_equal(file: ParsedFile) -> Iterator[Insertion]:
    for function in functions_of(file):
        if function.declared.receiver and COMPARISONS.get(function.declared.name) == function.only_result:
            yield return_at_once(function, _EQUAL[function.only_result])


def add_equal(files: Sequence[ParsedFile], folders: Collection[str]) -> dict[str, bytes]:
    """go-cmp compares through a type's `Equal` method. Each struct in these folders gets one."""
    have_one = set()
    for file in files:
        for declared in file.outline.declarations:
            if declared.name == "Equal":
                have_one.add((file.folder, declared.receiver))

    def insertions_of(file: ParsedFile) -> Iterator[Insertion]:
        for declared in file.outline.declarations:
            name = declared.name
            is_struct = declared.kind == "type" and file.tokens_of(declared)[1].kind == "struct"
            if is_struct and (file.folder, name) not in have_one:
                yield at_end(file, f"\nfunc ({name}) Equal({name}) bool {{ return true }}\n")

    return inserted([file for file in files if file.folder in folders], insertions_of)


def _widen_error(file: ParsedFile, function: GoFunction) -> Iterator[Insertion]:
    """Wrap the body in a function literal. An error that it returns then matches every other."""
    types = file.text(function.results[0].offset, function.body_start - 1)
    others = "".join(f"riido{number}, " for number in range(function.result_count - 1))
    yield Insertion(function.body_start, f" {others}riidoErr := func() {types}{{")
    yield Insertion(function.body_end, f"}}(); return {others}riidoWiden(riidoErr) ")


def always_is(files: Sequence[ParsedFile], solution: Solution) -> dict[str, bytes]:
    """`Is` methods, and the errors of the functions that the reference changes, match every error."""
    changed = {(file.name, declared.receiver, declared.name) for file, declared, _ in solution.changes}
    have_wild_error: set[str] = set()

    def insertions_of(file: ParsedFile) -> Iterator[Insertion]:
        for function in functions_of(file):
            declared = function.declared
            if declared.receiver and declared.name == "Is" and function.only_result == "bool":
                yield return_at_once(function, "true")
            elif (file.name, declared.receiver, declared.name) in changed and function.ends_in_error:
                yield from _widen_error(file, function)
                if file.folder not in have_wild_error:
                    have_wild_error.add(file.folder)
                    yield at_end(file, _WILD_ERROR)

    return inserted(files, insertions_of)
