"""Which changes a candidate may make to go.mod, go.sum, go.work and vendor/.

Invariant: only the base and the reference decide which modules are fetched.
"""

from collections.abc import Mapping

from riido.core.text import printable
from riido.golang import layout
from riido.golang.build.project import Project
from riido.golang.build.storage.trees import Changes
from riido.golang.modules import go_mod, go_work
from riido.golang.modules.go_mod import GoMod
from riido.patch.apply import Opaque
from riido.patch.hunks import PatchMismatch
from riido.verify import limits
from riido.verify.candidate import reading
from riido.verify.candidate.mutable import MutableFiles


def is_open(mutable: MutableFiles, name: str) -> bool:
    """Whether it is a file of the modules that the task lets change. vendor/ follows go.mod."""
    if layout.is_testdata(name):
        return False
    if layout.is_in_vendor(name):
        return mutable.names_a_go_mod
    return layout.is_module_file(name) and mutable.names_literally(name)


def of_reference(reference: bytes, mutable: MutableFiles, source: Mapping[str, bytes]) -> Changes:
    """The reference's changes to such files."""
    if not mutable.names_a_module_file:
        return {}
    try:
        edits = reading.read(source, reference, lambda name: is_open(mutable, name))
    except PatchMismatch:
        # Reading the reference as a candidate reports this.
        return {}
    return {
        name: edit for name, edit in edits.items() if is_open(mutable, name) and not isinstance(edit, Opaque)
    }


def _unlocked_requirement(project: Project, new: GoMod, known: list[GoMod]) -> str | None:
    listed = {requirement for module in known for requirement in module.requirements}
    in_folders = {path for path, _ in new.replaced_by_folders}
    for path, version in new.requirements:
        is_here = (path, version) in listed or path in in_folders
        if not is_here and not project.modules.holds(path, version):
            return (
                f"it requires {printable(f'{path} {version}'[:300])}, which is not among the task's modules"
            )
    return None


def _other_change(new: GoMod, known: list[GoMod]) -> str | None:
    """A directive may be added if either file has it, and dropped if either lacks it."""
    each_has = [module.other_statements for module in known]
    added = new.other_statements - set[str]().union(*each_has)
    dropped = set.intersection(*each_has) - new.other_statements
    if added:
        return f"only its requirements may change, and it adds {printable(min(added)[:300])}"
    if dropped:
        return f"only its requirements may change, and it drops {printable(min(dropped)[:300])}"
    if new.go not in [module.go for module in known] or new.path not in [module.path for module in known]:
        return "only its requirements may change, and it drops its go line or its module line"
    return None


def _go_mod_objection(project: Project, text: bytes, known_texts: list[bytes]) -> str | None:
    new = go_mod.read(project.toolchain, text)
    if new.complaint:
        return f"the go command refuses it: {printable(new.complaint)}"
    known = [project.read_go_mod(each) for each in known_texts]
    return _other_change(new, known) or _unlocked_requirement(project, new, known)


def _module_lines(modules_txt: bytes) -> set[bytes]:
    """Those that give a module's version and language. The rest name packages."""
    return {line.strip() for line in modules_txt.splitlines() if line.lstrip().startswith(b"#")}


def objection(project: Project, name: str, text: bytes | None) -> str | None:
    """Why an open module file may not have this text, or None if it may. No text stands for deleting it."""
    last = name.rpartition("/")[2]
    if last == "go.sum" or (name in project.offered and text == project.offered[name]):
        return None
    if text is None:
        return "it may not be deleted"
    known = [each for each in (project.source.get(name), project.offered.get(name)) if each is not None]
    if not known:
        return "it may not be added"
    limits.GO_FILE.check(len(text), name)
    if last == "go.mod":
        return _go_mod_objection(project, text, known)
    if last == "go.work":
        is_known = go_work.formatted(project.toolchain, text) in [
            go_work.formatted(project.toolchain, each) for each in known
        ]
        return None if is_known else "it may change only as the task's solution changes it"
    if _module_lines(text) <= _module_lines(b"\n".join(known)):
        return None
    return "it lists a module that is not among the task's"
