"""Hold a change to the forms that a task's `[shape]` supports."""

import re
from collections.abc import Iterator, Sequence

from riido.golang.facts.source_facts import FileFacts, PackageFacts, Write
from riido.task.definition import Shape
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


def changed_imports(name: str, before: FileFacts | None, after: FileFacts) -> Iterator[Diagnostic]:
    old = {(each.alias, each.path) for each in before.imports} if before else set()
    new = {(each.alias, each.path): each.line for each in after.imports}
    for (_, path), line in ((key, line) for key, line in new.items() if key not in old):
        yield Diagnostic(
            message=f"imports {path}, but the imports must stay as they are", file=name, line=line
        )
    for _, path in sorted(old - new.keys()):
        yield Diagnostic(
            message=f"no longer imports {path}, but the imports must stay as they are", file=name, line=1
        )


def not_appended(
    name: str, originals: Sequence[bytes], data: bytes, after: FileFacts
) -> Iterator[Diagnostic]:
    """`originals` are the base's text and its gofmt form."""
    prefixes = [len(text.rstrip()) for text in originals if data.startswith(text.rstrip())]
    if not prefixes:
        pairs = [zip(text.split(b"\n"), data.split(b"\n"), strict=False) for text in originals]
        line = max(next((n for n, (old, new) in enumerate(pair, 1) if old != new), 1) for pair in pairs)
        yield Diagnostic(
            message="the original text must stay as it is, or as gofmt writes it", file=name, line=line
        )
        return
    added = [each for each in after.declarations if each.end > prefixes[0]]
    if not added:
        yield Diagnostic(message="no function is appended", file=name, line=data.count(b"\n"))
    for index, declared in enumerate(added):
        if index or declared.kind not in ("func", "method") or declared.start < prefixes[0]:
            yield Diagnostic(
                message=f"declares {declared.name}, but only one function may be added",
                file=name,
                line=declared.line,
            )


def _spellings(qualified: str, package: str) -> set[str]:
    """A call is listed as `Func`, `Type.Method` or `pkg.Func`, by the package's name or path."""
    short = re.sub(r"/v\d+\.", ".", qualified).rpartition("/")[2]
    found = {qualified, qualified.removeprefix(f"{package}."), short}
    return found | {short.partition(".")[2]} if short.count(".") == 2 else found


def _may_change(write: Write) -> bool:
    return not (_READERS.fullmatch(write.via) or (write.argument and _FILLERS.fullmatch(write.via)))


def unsupported_body(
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
