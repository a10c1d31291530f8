"""What the guard lets pass in a task, because the base or the reference does it too."""

from riido.core.threads import processors
from riido.golang.project import Changes
from riido.tasks.trial import Trial
from riido.tasks.workbench import Workbench


def of_base(bench: Workbench, changed: Trial, changes: Changes) -> set[str]:
    """Unchanged files are read from the changed build: the contract may import a package that is new."""
    keys = {each.key for each in changed.findings({*bench.project.source} - {*changes})}
    with bench.project.workspace({}) as workspace:
        replaced = [name for name in changes if name in bench.project.source]
        return keys | {each.key for each in Trial(bench, workspace, processors()).findings(replaced)}


def of_task(bench: Workbench, reference: Trial, changes: Changes) -> list[str]:
    return sorted(of_base(bench, reference, changes) | {each.key for each in reference.findings(changes)})
