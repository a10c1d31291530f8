"""What keeps a task from being locked, whatever its tests do."""

import re
from collections.abc import Iterable, Mapping

from riido.core import files, git, records
from riido.core.errors import Refusal
from riido.golang.build.project import Changes
from riido.golang.build.workspace_command import WorkspaceCommand
from riido.golang.modules.go_mod import GoMod
from riido.golang.toolchain.releases import Toolchain
from riido.task.loading import Draft
from riido.task.lock import LOCK_FILE, Lock
from riido.verify.prepared_task import PreparedTask


def _numbers(version: str) -> list[int]:
    """[1, 21, 3] for `1.21.3` or `go1.21.3`, and [1, 21] for `1.21rc2`."""
    return [int(number) for number in re.findall(r"(?:^|go|\.)(\d+)", version)]


def require_utf8_names(draft: Draft, source: Iterable[str]) -> None:
    """File names go into JSON, which holds only UTF-8."""
    files.require_utf8_names(source)
    files.require_utf8_names(f"contract/{name}" for name in draft.contract)
    files.require_utf8_names(f"wrong/{name}" for name in draft.wrong)


def require_old_enough(module: GoMod, toolchain: Toolchain) -> None:
    if _numbers(module.go) > _numbers(toolchain.release):
        message = f"the module needs Go {module.go}, which is newer than {toolchain.release}"
        raise Refusal("needs_newer_go", message, "Use an older revision of the source.")


def _may_import_c(source: Mapping[str, bytes], changes: Changes) -> bool:
    """Only spares two runs of the go command, which has the last word."""
    for name in {*source, *changes}:
        if name.endswith(".go"):
            text = changes[name] if name in changes else source[name]
            if text and b'"C"' in text:
                return True
    return False


def require_no_cgo(prepared: PreparedTask, changes: Changes, *, in_dependencies: bool) -> None:
    """A package that has files for builds without cgo does not need it."""
    project = prepared.project
    if not in_dependencies and not _may_import_c(project.source, changes):
        return
    with project.workspace(changes) as workspace:
        with_cgo = WorkspaceCommand(project, workspace, cgo=True).list_packages()
        without = WorkspaceCommand(project, workspace, cgo=False).list_packages()
    if isinstance(with_cgo, str) or isinstance(without, str):
        return
    plain = {package.import_path: {*package.go_files} for package in without}
    for package in with_cgo:
        counts = package.module and (package.is_in_source or in_dependencies)
        only_without_cgo = plain.get(package.import_path, set()) - {*package.go_files}
        has_fallback = only_without_cgo and not project.race
        if package.cgo_files and counts and not has_fallback:
            message = f"{package.import_path} needs cgo ({package.cgo_files[0]}), which riido does not build"
            raise Refusal("needs_cgo", message, "Leave that package out with `packages`.")


def require_unnamed(draft: Draft, new: Lock) -> None:
    """Evidence must go on meaning what it meant, so a lock that it names is never replaced."""
    try:
        old = records.read(draft.folder / LOCK_FILE, Lock)
        repository = git.repository_root(draft.folder)
    except Refusal:
        return
    if old != new and old.id == new.id:
        where = ["--untracked", "--", "*.json", "*.jsonl"]
        if found := git.first_file_holding(repository, [records.digest(old)], where):
            message = f"{found} names the present lock of {old.id}"
            remedy = f'Copy the task, and give the copy a new id and previous_task_id = "{old.id}".'
            raise Refusal("lock_in_evidence", message, remedy)
