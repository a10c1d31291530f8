"""Tell whether a candidate's tests may depend on the tests before them, where the reference's do not."""

import re
from collections.abc import Iterator, Mapping

from riido.core.digests import key, tree_digest
from riido.golang.facts.source_facts import FileFacts, describe_texts
from riido.golang.layout import folder_of, is_built, is_test
from riido.verify.candidate.declarations import Version, changed, identity
from riido.verify.candidate_build import CandidateBuild
from riido.verify.prepared_task import PreparedTask

_WORD = re.compile(rb"[\w\x80-\xff]+")
# Through these, one test leaves files and variables for the next.
_PACKAGES_WITH_STATE = frozenset(["flag", "os", "syscall"])


def _variables_in(prepared: PreparedTask, folder: str) -> list[str]:
    source = prepared.project.source
    names = [name for name in source if folder_of(name) == folder and is_built(name) and not is_test(name)]

    def find() -> list[str]:
        declarations = (each for file in prepared.originals(names).values() for each in file.declarations)
        return [each.name for each in declarations if each.kind == "var"]

    return prepared.project.recall_or_make(key("variables", folder), list[str], find)


def _new_uses(
    prepared: PreparedTask, texts: Mapping[str, bytes], files: Mapping[str, FileFacts]
) -> Iterator[str]:
    """Each variable that the files add or change, and each use of state that a declaration lacked before."""
    source = prepared.project.source
    originals = prepared.originals(texts)
    for name, text in texts.items():
        before = Version(source[name], originals[name]) if name in originals else None
        old_texts = {}
        if before:
            old_texts = {
                identity(each): before.text[each.start : each.end] for each in before.facts.declarations
            }
        state = {word.encode() for word in (*_variables_in(prepared, folder_of(name)), *_PACKAGES_WITH_STATE)}
        for declared in changed(before, Version(text, files[name])):
            written = text[declared.start : declared.end]
            if declared.kind == "var":
                yield f"{name} {key(written)}"
            words = {*_WORD.findall(written)} - {*_WORD.findall(old_texts.get(identity(declared), b""))}
            for word in (words & state) - {b"_"}:
                yield f"{name} {identity(declared)} {word.decode(errors='replace')}"


def _of_reference(prepared: PreparedTask) -> list[str]:
    texts = {name: text for name, text in prepared.reference.taken.items() if text and name.endswith(".go")}

    def find() -> list[str]:
        return sorted(_new_uses(prepared, texts, describe_texts(prepared.project.toolbox, texts)))

    return prepared.project.recall_or_make(key("state", tree_digest(texts)), list[str], find)


def is_possible(build: CandidateBuild) -> bool:
    """It reads words and no types, so it errs towards yes."""
    texts = {name: build.changes[name] or b"" for name in build.files}
    uses = set(_new_uses(build.prepared, texts, build.files))
    return bool(uses) and not uses.issubset(_of_reference(build.prepared))
