"""What the verifier enforces besides the tests, in words that a prompt can carry."""

import re
import textwrap
from collections.abc import Mapping
from typing import NamedTuple

from riido.authoring.prompts.wording import as_whole_words, on_one_line
from riido.task.definition import Definition, Shape
from riido.verify.candidate.mutable import MutableFiles

# The lines that the reference adds, by the name of the go.mod or go.work.
NewLines = Mapping[str, list[str]]

HEADING = "## Conditions"
# The heading, with the list below it.
_PARAGRAPH = re.compile(rf"^{HEADING}[ \t]*\n(?:\n|- .*\n?|  .*\n?)*", re.MULTILINE)
# A pattern from the root, with no wildcard and no final slash.
_ONE_FILE = re.compile(r"/[^*?\[\\]*[^*?\[\\/]")
_FORMATS = {
    "file": "Each file that you change must be, as a whole, as `gofmt` would write it.",
    "changed": "Each file that you add, or that was formatted before, must be as `gofmt` would write it.",
}
_GUARD = (
    "Write ordinary Go. Unless the package's own code already does so, do not import `plugin` or "
    "`testing`; do not use cgo, assembly, `go:linkname`, `unsafe` pointers or `debug.WriteHeapDump`; do not "
    "start a program, or reach files or processes through `syscall` or `golang.org/x/sys`; do not parse, "
    "look up or set flags outside a main package; and do not raise the language version in a build "
    "constraint, shadow a predeclared name that the tests use, or change a variable of another package. "
    "Do not use or change what belongs to the tests: their support code, data, working folder, "
    "environment variables and flags. Such code is not accepted."
)


class Condition(NamedTuple):
    name: str
    sentence: str
    # A prompt in its author's own words states the condition if it matches all of these.
    signs: list[str]

    def is_stated(self, prompt: str) -> bool:
        text = on_one_line(prompt)
        return all(re.search(sign, text, re.IGNORECASE) for sign in self.signs)


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _scope(definition: Definition) -> Condition:
    patterns = definition.mutable
    if all(_ONE_FILE.fullmatch(pattern) for pattern in patterns):
        files = _listed([pattern.removeprefix("/") for pattern in patterns])
    else:
        files = f"the files that match {_listed(patterns)} (patterns as in .gitignore)"
    may_require = MutableFiles(patterns).names_a_module_file
    if definition.scope == "module":
        closed = "" if may_require else " A change to `go.mod` or `go.sum` is rejected."
        sentence = (
            f"You may change and add {files}, and what those embed.{closed} Any other change is ignored, "
            "as are packages that the tested ones do not import, and your changes to tests, their data and "
            "their support code: the original tests and hidden ones must pass."
        )
    else:
        closed = "" if may_require else "`go.mod`, `go.sum` or "
        sentence = (
            f"Change only {files}. A change to {closed}any other file that Go builds from is rejected. "
            "Your own tests and test data are ignored: the original tests and hidden ones must pass."
        )
    return Condition("mutable files", sentence, [re.escape(pattern.lstrip("!/")) for pattern in patterns])


def _requirements(new_lines: NewLines) -> Condition:
    sentence = (
        "You may change the `require` lines of `go.mod`, and `go.sum` and any `vendor` folder to match, "
        "within the modules that the source needs now."
    )
    for name, lines in new_lines.items():
        sentence += f" `{name}` may also have these, which the hidden tests may rely on: {_listed(lines)}."
    sentence += " Any other module, and any other `replace`, `go` or `godebug` line, is rejected."
    return Condition("requirements", sentence, [r"go\.(mod|work)"])


def _language(definition: Definition, language: str, new_lines: NewLines) -> Condition:
    sentence = f"The language version is Go {language}: newer language features do not compile"
    has_go_line = any(line.startswith("go ") for lines in new_lines.values() for line in lines)
    is_open = definition.language == "original" and MutableFiles(definition.mutable).names_a_module_file
    if has_go_line and is_open:
        sentence += ", unless you change the `go` line as above"
    return Condition("language version", f"{sentence}.", [rf"(?<![\d.]){re.escape(language)}(?!\d)"])


def _shape(shape: Shape) -> list[Condition]:
    found = []
    if shape.imports == "unchanged":
        found.append(Condition("imports", "Leave the imports of each file as they are.", [r"\bimport"]))
    if shape.append_function:
        sentence = (
            f"Append exactly one function to the end of the file: `{shape.append_function}`. Leave all "
            "above it unchanged, or as `gofmt` rewrites it, and add no helper or other declaration."
        )
        signs = [r"\bappend|\bend of\b", r"\bone function"]
        if name := re.search(r"(\w+)[(\[]", shape.append_function.removeprefix("func")):
            signs.append(as_whole_words(name[1]))
        found.append(Condition("shape", sentence, signs))
    if shape.allowed_calls is not None:
        calls = f"may call only {_listed(shape.allowed_calls)}" if shape.allowed_calls else "may call nothing"
        sentence = (
            f"The function {calls}. It may convert types and read the package's values. It writes only to "
            "its own local values, and uses no pointers, function values, function literals, goroutines "
            "or channels."
        )
        signs = [r"\bcall", *map(as_whole_words, shape.allowed_calls)]
        found.append(Condition("allowed calls", sentence, signs))
    return found


def conditions(definition: Definition, language: str, new_lines: NewLines | None = None) -> list[Condition]:
    found = [_scope(definition), *_shape(definition.shape or Shape())]
    if MutableFiles(definition.mutable).names_a_module_file:
        found.append(_requirements(new_lines or {}))
    if definition.tags:
        sentence = f"The code and the tests are built with `-tags={','.join(definition.tags)}`."
        found.append(Condition("build tags", sentence, [as_whole_words(tag) for tag in definition.tags]))
    found.append(_language(definition, language, new_lines or {}))
    if definition.format in _FORMATS:
        found.append(Condition("format", _FORMATS[definition.format], ["gofmt|go fmt"]))
    if definition.race:
        found.append(Condition("race detector", "The tests run under Go's race detector.", [r"\brace"]))
    return [*found, Condition("guard", _GUARD, ["unsafe", "syscall", "linkname"])]


def paragraph(definition: Definition, language: str, new_lines: NewLines | None = None) -> str:
    limits = (
        f"Each package's tests get {definition.timeout_seconds:g} seconds of processor time, "
        f"{definition.memory_mib} MiB of memory and no network."
    )
    sentences = [condition.sentence for condition in conditions(definition, language, new_lines)]
    sentences.append(limits)
    wrapper = textwrap.TextWrapper(
        width=100, initial_indent="- ", subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return f"{HEADING}\n\n" + "".join(wrapper.fill(sentence) + "\n" for sentence in sentences)


def with_conditions(prompt: str, section: str) -> str:
    """Put a paragraph of conditions at the prompt's end, or in the place of the one that it has."""
    old = _PARAGRAPH.search(prompt)
    if not old:
        return f"{prompt.rstrip()}\n\n{section}"
    before, after = prompt[: old.start()], prompt[old.end() :]
    if after:
        section += "\n"
    return before + section + after
