"""Turn a recipe's cases into a dataset, in which each value has its one canonical form."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import UNSET, Raw

from riido.audit import limits
from riido.audit.evidence import Case, Dataset, Property
from riido.audit.programs.signatures import Signature
from riido.audit.recipe import ListedCase, ListedProperty, Recipe, Row
from riido.audit.values import Fitter, Unfit
from riido.core import files, records
from riido.core.errors import Refusal

Listed = Mapping[str, Sequence[ListedCase]]


def _cases_in(path: Path) -> Iterator[ListedCase]:
    decode = msgspec.json.Decoder(ListedCase).decode
    text = files.read_text(path, limits.CASES_FILE)
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield decode(line)
            except (msgspec.DecodeError, RecursionError) as error:
                remedy = 'Write one case a line, such as {"input": ["a"], "returns": [1, null]}.'
                raise Refusal(
                    "invalid_file", f"{path}, line {number}, is not valid: {error}", remedy
                ) from error


def _read_cases(listed: ListedProperty, recipe_path: Path) -> list[ListedCase]:
    cases = list(listed.cases)
    if listed.cases_file:
        cases += islice(_cases_in(recipe_path.parent / listed.cases_file), limits.OBSERVATIONS.most + 1)
        limits.OBSERVATIONS.check(len(cases), listed.cases_file)
    if not cases:
        message = f"the property {listed.id!r} of {recipe_path} has no case"
        raise Refusal("invalid_file", message, "Give it `cases`, or a `cases_file`.")
    return cases


def asked(rows: Sequence[Row]) -> list[tuple[str, str]]:
    """Each pair of source and property that a row names, once, in the rows' order."""
    return list(dict.fromkeys((source, row.property) for row in rows for source in row.candidates))


def require_bounded(rows: Sequence[Row], sizes: Mapping[str, int], place: object) -> None:
    limits.OBSERVATIONS.check(sum(sizes[name] for _, name in asked(rows)), place)
    limits.EVIDENCE_INDICES.check(sum(sizes[row.property] * len(row.candidates) for row in rows), place)


def read_cases(recipe: Recipe, path: Path) -> Listed:
    listed = {item.id: _read_cases(item, path) for item in recipe.properties}
    require_bounded(recipe.all_rows(), {name: len(cases) for name, cases in listed.items()}, path)
    return listed


def _fit(name: str, cases: Sequence[ListedCase], source: str, signature: Signature) -> list[Case]:
    given, expecting = Fitter(signature.types, expecting=False), Fitter(signature.types, expecting=True)
    function, fitted = signature.function, []
    for number, case in enumerate(cases):
        try:
            arguments = records.compact(given.fit_all(case.input, function.parts))
            if case.returns is UNSET:
                expected = records.compact({"panics": expecting.fit(case.panics, expecting.any)})
            else:
                expected = records.compact({"returns": expecting.fit_all(case.returns, function.results)})
        except Unfit as error:
            message = f"case {number} of the property {name!r}: {error}"
            raise Refusal("invalid_case", message, f"The source {source!r} is a {function.name}.") from error
        if (size := max(len(arguments), len(expected))) > limits.VALUE.most:
            limits.VALUE.check(size, f"case {number} of the property {name!r}")
        fitted.append(Case(Raw(arguments), Raw(expected)))
    return fitted


def _fit_to_all(name: str, cases: Sequence[ListedCase], signatures: Mapping[str, Signature]) -> list[Case]:
    """Sources may differ in their types, as long as each case means the same to all."""
    distinct = {
        (it.program, *it.function.parts, None, *it.function.results): at for at, it in signatures.items()
    }
    first, *others = distinct.values()
    fitted = _fit(name, cases, first, signatures[first])
    for other in others:
        if _fit(name, cases, other, signatures[other]) != fitted:
            both = " and ".join(
                f"{source!r}, a {signatures[source].function.name}," for source in (first, other)
            )
            message = f"{both} take the cases of the property {name!r} for different values"
            raise Refusal("invalid_case", message, "Give each its own property, or wrap one.")
    return fitted


def make(recipe: Recipe, listed: Listed, signatures: Mapping[str, Signature]) -> Dataset:
    rows = recipe.all_rows()
    askers: dict[str, dict[str, Signature]] = {name: {} for name in listed}
    for source, name in asked(rows):
        askers[name][source] = signatures[source]
    return Dataset(
        id=recipe.id,
        description=recipe.description,
        sources=recipe.sources,
        signatures={source: signature.function.name for source, signature in signatures.items()},
        properties=[
            Property(id=it.id, statement=it.statement, cases=_fit_to_all(it.id, listed[it.id], askers[it.id]))
            for it in recipe.properties
        ],
        rows=rows,
    )
