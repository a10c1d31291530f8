"""Hold a change to the forms that a task's `[shape]` supports."""

import re
from collections.abc import Iterator, Sequence

from riido.golang.build.plan import path_of
from riido.golang.facts.source_facts import FileFacts, PackageFacts, Write
from riido.task.definition import Shape
from riido.verify.candidate.reading import clean
from riido.verify.candidate_build import CandidateBuild
from riido.verify.verdict import Diagnostic

# These write to none of their arguments.
_READERS = re.compile(
    r"len|cap|min|max|panic|print(?:ln)?|error\.Error|errors\.(?:New|Is|Join|Unwrap)|fmt\.(?:Errorf|Sprint\w*)"
    r"|(?:strings|bytes|unicode|math)\.\w+|strconv\.(?!Append)\w+|unicode/utf8\.(?!Append|Encode)\w+"
    r"|slices\.(?:Contains|Index|Equal|Compare|Clone|BinarySearch|Min|Max)|sort\.Search\w*"
    r"|encoding/\w+\.(?:\w+\.)?(?:EncodeToString|DecodeString|(?:En|De)codedLen|Uint\d+)"
    r"|regexp\.Regexp\.(?:Match|Find|Replace|Split)\w*"
)
# These write to their first argument alone.
_FILLERS = re.compile(r"copy|append|fmt\.Append\w*|encoding/\w+\.(?:\w+\.)?(?:Append)?(?:Encode|Decode)")


def _changed_imports(name: str, before: FileFacts | None, after: FileFacts) -> Iterator[Diagnostic]:
    old = {(each.alias, each.path) for each in before.imports} if before else set()
    new = {(each.alias, each.path): each.line for each in after.imports}
    for (alias, path), line in new.items():
        if (alias, path) not in old:
            message = f"imports {path}, but the imports must stay as they are"
            yield Diagnostic(message=message, file=name, line=line)
    for _, path in sorted(old - new.keys()):
        yield Diagnostic(
            message=f"no longer imports {path}, but the imports must stay as they are", file=name, line=1
        )


def _first_differing_line(before: bytes, after: bytes) -> int:
    pairs = zip(before.split(b"\n"), after.split(b"\n"), strict=False)
    for number, (old, new) in enumerate(pairs, 1):
        if old != new:
            return number
    return 1


def _not_appended(
    name: str, originals: Sequence[bytes], data: bytes, after: FileFacts
) -> Iterator[Diagnostic]:
    """`originals` are the base's text and its gofmt form."""
    prefixes = [len(text.rstrip()) for text in originals if data.startswith(text.rstrip())]
    if not prefixes:
        line = max(_first_differing_line(text, data) for text in originals)
        yield Diagnostic(
            message="the original text must stay as it is, or as gofmt writes it", file=name, line=line
        )
        return
    added = [each for each in after.declarations if each.end > prefixes[0]]
    if not added:
        yield Diagnostic(message="no function is appended", file=name, line=data.count(b"\n"))
    for index, declared in enumerate(added):
        if index > 0 or declared.kind not in ("func", "method") or declared.start < prefixes[0]:
            yield Diagnostic(
                message=f"declares {declared.name}, but only one function may be added",
                file=name,
                line=declared.line,
            )


def _spellings(qualified: str, package: str) -> set[str]:
    """A call is listed as `Func`, `Type.Method` or `pkg.Func`, by the package's name or path."""
    short = re.sub(r"/v\d+\.", ".", qualified).rpartition("/")[2]
    found = {qualified, qualified.removeprefix(f"{package}."), short}
    is_method = short.count(".") == 2
    if is_method:
        found.add(short.partition(".")[2])
    return found


def _may_change(write: Write) -> bool:
    if _READERS.fullmatch(write.via):
        return False
    is_first_argument = not write.argument
    return is_first_argument or not _FILLERS.fullmatch(write.via)


def _unsupported_body(
    name: str, shape: Shape, path: str, package: PackageFacts, line: int
) -> Iterator[Diagnostic]:
    """`line` is where the appended function starts."""
    function = package.function
    if function is None or not function.matches or function.line != line:
        yield Diagnostic(
            message=f"the appended function is not `{shape.append_function}`", file=name, line=line
        )
        return
    if shape.allowed_calls is None:
        return
    for call in function.calls:
        if _spellings(call.name, path).isdisjoint(shape.allowed_calls):
            called = "through a value" if call.name == "(value)" else call.name.removeprefix(f"{path}.")
            yield Diagnostic(
                message=f"calls {called}, which is not among the allowed calls", file=name, line=call.line
            )
    for construct in function.constructs:
        yield Diagnostic(message=f"uses a {construct.name}", file=name, line=construct.line)
    for write in package.writes:
        if function.line <= write.line <= function.end_line and _may_change(write):
            yield Diagnostic(message=f"may change the package-level {write.name}", file=name, line=write.line)


def unsupported_text(build: CandidateBuild) -> Iterator[Diagnostic]:
    supported = build.prepared.shape
    if supported.imports == "unchanged":
        for name, file in build.files.items():
            yield from _changed_imports(name, build.originals.get(name), file)
    if not supported.append_function:
        return
    for index, (name, data) in enumerate(build.changes.items()):
        if index > 0 or data is None or name not in build.originals:
            yield Diagnostic(
                message="the change must be one function, appended to one file", file=name, line=1
            )
        else:
            texts = [clean(name, build.prepared.project.source[name]), build.originals[name].formatted]
            yield from _not_appended(name, [text for text in texts if text], data, build.files[name])


def unsupported_bodies(build: CandidateBuild) -> Iterator[Diagnostic]:
    supported = build.prepared.shape
    if not supported.append_function:
        return
    for identifier, _, inputs in build.packages_built_from(build.changes):
        if (package := build.examine(identifier, inputs)) and not package.errors:
            line = build.files[inputs[0]].declarations[-1].line
            yield from _unsupported_body(inputs[0], supported, path_of(identifier), package, line)
