"""Read a recipe's cases, and make a dataset of them by fitting them to the sources' types."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from riido.audit.formats import cells, limits
from riido.audit.formats.dataset import Case, Dataset, Property, pairings, require_bounded
from riido.audit.formats.recipe import AuditRecipe, ListedCase, ListedProperty
from riido.audit.prepare.fitting import Fitter, Unfit
from riido.audit.programs.signatures import SourceSignature
from riido.core import files, records
from riido.core.errors import Refusal

# The cases of each property.
ListedCases = Mapping[str, Sequence[ListedCase]]


def _cases_in(path: Path) -> Iterator[ListedCase]:
    lines = files.read_text(path, limits.CASES_FILE).split("\n")
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            yield records.parse(line, ListedCase)
        except records.Invalid as error:
            message = f"{path}, line {number}, is not valid: {records.complaint(error, ListedCase)}"
            remedy = 'Write one case a line, such as {"input": ["a"], "returns": [1, null]}.'
            raise Refusal("invalid_file", message, remedy) from error


def _cases_of(listed: ListedProperty, recipe_path: Path) -> list[ListedCase]:
    cases = list(listed.cases)
    if listed.cases_file:
        cases += islice(_cases_in(recipe_path.parent / listed.cases_file), limits.OBSERVATIONS.most + 1)
        limits.OBSERVATIONS.check(len(cases), listed.cases_file)
    if not cases:
        message = f"the property {listed.id!r} of {recipe_path} has no case"
        raise Refusal("invalid_file", message, "Give it `cases`, or a `cases_file`.")
    return cases


def read_cases(recipe: AuditRecipe, path: Path) -> ListedCases:
    listed = {item.id: _cases_of(item, path) for item in recipe.properties}
    case_counts = {name: len(cases) for name, cases in listed.items()}
    require_bounded(recipe.all_rows(), case_counts, path)
    return listed


def _fit(name: str, cases: Sequence[ListedCase], source: str, signature: SourceSignature) -> list[Case]:
    arguments = Fitter(signature.types, expecting=False)
    results = Fitter(signature.types, expecting=True)
    function = signature.function
    fitted = []
    for number, listed in enumerate(cases):
        place = f"case {number} of the property {name!r}"
        try:
            given = arguments.fit_all(listed.input, function.parts)
            if listed.expects_panic:
                expected = {"panics": results.fit_panic(listed.panics)}
            else:
                expected = {"returns": results.fit_all(listed.returns, function.results)}
        except Unfit as error:
            remedy = f"The source {source!r} is a {function.name}."
            raise Refusal("invalid_case", f"{place}: {error}", remedy) from error
        case = Case(cells.encode(given), cells.encode(expected))
        limits.VALUE.check(max(len(case.input), len(case.expected)), place)
        fitted.append(case)
    return fitted


def _one_of_each_type(signatures: Mapping[str, SourceSignature]) -> list[str]:
    """Name one source for each list of parameters and results. Each program numbers its own types."""
    sources = {}
    for source, signature in signatures.items():
        function = signature.function
        sources[signature.program, tuple(function.parts), tuple(function.results)] = source
    return list(sources.values())


def _fit_to_all(
    name: str, cases: Sequence[ListedCase], signatures: Mapping[str, SourceSignature]
) -> list[Case]:
    """Sources may differ in their types, as long as each case means the same to all."""
    first, *others = _one_of_each_type(signatures)
    fitted = _fit(name, cases, first, signatures[first])
    for other in others:
        if _fit(name, cases, other, signatures[other]) != fitted:
            message = (
                f"{first!r}, a {signatures[first].function.name}, and "
                f"{other!r}, a {signatures[other].function.name}, "
                f"take the cases of the property {name!r} for different values"
            )
            raise Refusal("invalid_case", message, "Give each its own property, or wrap one.")
    return fitted


def make_dataset(
    recipe: AuditRecipe, listed: ListedCases, signatures: Mapping[str, SourceSignature]
) -> Dataset:
    rows = recipe.all_rows()
    asked_of: dict[str, dict[str, SourceSignature]] = {name: {} for name in listed}
    for source, name in pairings(rows):
        asked_of[name][source] = signatures[source]
    properties = []
    for item in recipe.properties:
        cases = _fit_to_all(item.id, listed[item.id], asked_of[item.id])
        properties.append(Property(id=item.id, statement=item.statement, cases=cases))
    return Dataset(
        id=recipe.id,
        description=recipe.description,
        sources=recipe.sources,
        signatures={source: signature.function.name for source, signature in signatures.items()},
        properties=properties,
        rows=rows,
    )
