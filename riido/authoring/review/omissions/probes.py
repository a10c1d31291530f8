"""Special cases and numbers that the reference has, and that a new assertion holds a candidate to.

The code only suggests one. The proof is that the reference without it fails a test that the contract changes.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, groupby, islice
from typing import NamedTuple

from riido.authoring import limits
from riido.authoring.prompts import texts
from riido.authoring.prompts.wording import as_whole_words
from riido.authoring.review.findings import ReviewFinding, warning
from riido.authoring.review.omissions.assertions import ChangedTest
from riido.authoring.review.omissions.special_cases import SPECIAL_CASES
from riido.authoring.solved.go_files import end_of, end_of_signature, with_previous
from riido.authoring.solved.solution import ChangedDeclaration, Solution
from riido.golang.facts.names import TextEdit, edited
from riido.golang.facts.outlines import Token
from riido.verify.verdict import Verdict

# Smaller numbers, and the sizes of bases, types and units, follow from any statement of the problem.
_PLAIN_NUMBERS = {0, 1, 2, 8, 10, 16, 24, 32, 60, 64, 255, 256, 1000, 1024}
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905

_TAKES_MARK = {
    "HasPrefix",
    "HasSuffix",
    "TrimPrefix",
    "TrimSuffix",
    "CutPrefix",
    "CutSuffix",
    "Join",
    "ReplaceAll",
}
_LONGEST_MARK = 4
_IN_PROSE = {"", ",", ".", ":", ";", "-", "'", "(", ")"}
_MARK_NAMES = {
    " ": "space", ",": "comma", ".": "dot|point|period|full stop|fraction", "_": "underscore", ":": "colon",
    "-": "hyphen|dash|minus|negativ|sign", "+": "plus|sign", ";": "semicolon", "/": "slash|path",
    "#": "hash|comment", "'": "quot", '"': "quot", "%": "percent", "*": "asterisk|star|wildcard",
    "0": "zero", "0b": "binary", "0o": "octal", "0x": "hex",
}  # fmt: skip


class Probe(NamedTuple):
    code: str
    # What the prompt would have to speak of.
    what: str
    is_stated: Callable[[str], bool]
    file: str
    line: int
    edit: TextEdit


def _parameters(change: ChangedDeclaration) -> list[str]:
    """With the names of the results and of some types, which no special case is compared with."""
    end = end_of_signature(change.declared)
    tokens = change.file.tokens_of(change.declared)
    return [
        token.text for token in tokens if token.offset < end and token.kind == "IDENT" and token.text != "err"
    ]


def _spaced(tokens: Sequence[Token]) -> str:
    return " ".join(token.text for token in tokens)


def _special_cases(
    change: ChangedDeclaration, line: Sequence[Token], parameter: str, old: str
) -> Iterator[Probe]:
    """`old` is the declaration as it was. An edited line keeps cases that the source already has."""
    text = _spaced(line)
    starts = [0, *accumulate(len(token.text) + 1 for token in line)]
    for case in SPECIAL_CASES:
        pattern = case.in_code.replace("$", parameter)
        for found in re.finditer(rf"(?<!\S)(?<!\. )(?:{pattern})(?!\S)", text) if pattern else ():
            # Any other match starts or ends inside a string.
            if found.start() in starts and found.end() + 1 in starts and f" {found[0]} " not in old:
                first, last = line[starts.index(found.start())], line[starts.index(found.end() + 1) - 1]
                edit = TextEdit(first.offset, end_of(last), found.expand(case.without).encode())
                yield Probe(
                    "behaviour_not_in_prompt", case.name, case.is_stated, change.file.name, first.line, edit
                )


def _has_number(number: int, prompt: str) -> bool:
    """A bound may be given from its other side, as "at most 9" for `n < 10`."""
    near = range(number - 1, number + 2)
    forms = [*map(str, near), *(f"{each:,}" for each in near), *_NUMBER_WORDS[number - 1 : number + 2]]
    return any(re.search(rf"(?<!\d){form}(?!\d)", prompt, re.IGNORECASE) for form in forms)


def _numbers(change: ChangedDeclaration, line: Sequence[Token], known: set[str]) -> Iterator[Probe]:
    is_setting = change.declared.kind in ("const", "var")
    for previous, token in with_previous(line):
        is_chosen = previous.kind in _COMPARISONS or (is_setting and previous.kind == "=")
        if not (is_chosen and re.fullmatch(r"[1-9]\d{0,17}", token.text)) or token.text in known:
            continue
        number = int(token.text)
        is_count = previous.kind in ("==", "!=") and number < 10
        if number not in _PLAIN_NUMBERS and not is_count:
            edit = TextEdit(token.offset, end_of(token), b"%d" % (number + 1))
            is_stated = partial(_has_number, number)
            yield Probe(
                "value_not_in_prompt", f"the number {number}", is_stated, change.file.name, token.line, edit
            )


def _has_mark(mark: str, prompt: str) -> bool:
    """By its name, or as it is written. One that all prose has counts only in quotes."""
    names = _MARK_NAMES.get(mark.strip().lower() or " ")
    if names and re.search(names, prompt, re.IGNORECASE):
        return True
    if mark.strip() not in _IN_PROSE:
        return mark.strip() in prompt
    return any(mark in quoted for quoted in re.findall(r'`[^`]*`|"[^"]*"', prompt))


def _marks(change: ChangedDeclaration, line: Sequence[Token], known: set[str]) -> Iterator[Probe]:
    """A short text that the reference looks for in its input, or puts between the parts of its output."""
    if not _TAKES_MARK.intersection(token.text for token in line):
        return
    for token in line:
        if token.kind in ("STRING", "CHAR") and token.text not in known:
            mark = texts.value_of(token)
            is_mark = mark.isprintable() and not mark.isalpha() and not re.search(r"%\w", mark)
            if is_mark and 0 < len(mark) <= _LONGEST_MARK:
                other = "'\\x01'" if token.kind == "CHAR" else '"\\x01"'
                edit = TextEdit(token.offset, end_of(token), other.encode())
                is_stated = partial(_has_mark, mark)
                yield Probe("value_not_in_prompt", f"`{mark}`", is_stated, change.file.name, token.line, edit)


def find(solution: Solution) -> list[Probe]:
    """What the changed files already do elsewhere is the project's habit, and no prompt need repeat it."""
    known_lines: set[tuple[str, ...]] = set()
    known_tokens: set[str] = set()
    old: dict[tuple[str, str, str], str] = {}
    for file in solution.before:
        for declared in file.outline.declarations:
            old[file.folder, declared.receiver, declared.name] = _spaced(file.tokens_of(declared))
        known_tokens.update(token.text for token in file.outline.tokens)
        for _, tokens in groupby(file.outline.tokens, lambda token: token.line):
            known_lines.add(tuple(token.text for token in tokens))
    found: list[Probe] = []
    for change in solution.changes:
        parameter = f"(?:{'|'.join(map(as_whole_words, _parameters(change))) or '_'})"
        was = old.get((change.file.folder, change.declared.receiver, change.declared.name), "")
        for _, tokens in groupby(change.tokens, lambda token: token.line):
            line = list(tokens)
            if tuple(token.text for token in line) not in known_lines:
                found += _special_cases(change, line, parameter, was)
                found += _numbers(change, line, known_tokens)
                found += _marks(change, line, known_tokens)
    return found


def _failing_test(verdict: Verdict, tests: Sequence[ChangedTest]) -> ChangedTest | None:
    if verdict.status != "rejected":
        return None
    failed = {(diagnostic.test or "").partition("/")[0] for diagnostic in verdict.diagnostics}
    return next((test for test in tests if test.name in failed), None)


def judge(
    prompt: str,
    probes: Sequence[Probe],
    tests: Sequence[ChangedTest],
    solution: Solution,
    verify: Callable[[Mapping[str, bytes]], Verdict],
) -> dict[str, ReviewFinding]:
    """By what the prompt omits. `verify` takes the files in which a candidate and the reference differ."""
    reported: dict[str, ReviewFinding] = {}
    unstated = (probe for probe in probes if probe.what not in reported and not probe.is_stated(prompt))
    for probe in islice(unstated, limits.PROBES.most):
        verdict = verify({probe.file: edited(solution.solved[probe.file], [probe.edit])})
        if test := _failing_test(verdict, tests):
            message = f"the prompt does not speak of {probe.what}, and {test.name} ({test.place}) fails"
            place = f"{probe.file}:{probe.line} of the reference"
            reported[probe.what] = warning(probe.code, f"{message} without that ({place})")
    return reported
