"""Hold a run to the riido that made its plan, and say how to get that one."""

import shlex
import sys
from pathlib import Path

from riido.core import files
from riido.core.errors import Refusal
from riido.core.shipped import PACKAGE, RECIPES, code_digest, code_files
from riido.experiments.ledger.storage import ExperimentLedger
from riido.experiments.plan import installation, plan_files
from riido.experiments.plan.installation import RiidoSource
from riido.experiments.plan.manifest import Manifest

# In the ledger. The go command and `riido counts` pass over a folder with such a name.
_COPY = ".riido"
_SHOWN_OF_DIGEST = 19


def keep_copy(ledger_folder: Path) -> None:
    """A wheel names no commit, and may be gone after an upgrade. A paused run must still be able to go on."""
    if (ledger_folder / _COPY).exists():
        return
    contents = code_files() | plan_files.inside(RECIPES.name, files.read_tree(RECIPES))
    with files.new_folder(ledger_folder / _COPY) as draft:
        files.write_tree(draft / PACKAGE.name, contents)


def _planned_source(manifest: Manifest, ledger: ExperimentLedger) -> RiidoSource | None:
    """An older plan does not name it, but its ledger does."""
    if manifest.riido_source and manifest.riido_source.commit:
        return manifest.riido_source
    for gates in ledger.state.gates:
        return RiidoSource(version=gates.riido_version, commit=gates.riido_commit)
    return manifest.riido_source


def _how_to_get(planned: RiidoSource | None, plan_folder: Path, ledger: ExperimentLedger) -> str:
    copy = ledger.folder.absolute() / _COPY
    if copy.is_dir():
        # -P keeps a checkout in the working directory from coming first.
        words = [sys.executable, "-P", "-m", "riido", "experiment", "run", str(plan_folder.absolute())]
        command = shlex.join([*words, "--ledger", str(copy.parent)])
        return f"The ledger holds a copy of it: run `PYTHONPATH={shlex.quote(str(copy))} {command}`."
    if planned and planned.commit:
        return f"In a clone of riido's repository, run `git checkout {planned.commit}` and `pip install .`."
    if planned:
        return f"Install the wheel or the copy of riido {planned.version} that made the plan."
    return "The plan is too old to name its riido. Install the one that made it."


def require_planned(manifest: Manifest, plan_folder: Path, ledger: ExperimentLedger) -> None:
    if code_digest() == manifest.riido:
        return
    planned = _planned_source(manifest, ledger)
    theirs = f"{planned.describe() if planned else 'another riido'} ({manifest.riido[:_SHOWN_OF_DIGEST]})"
    ours = f"{installation.source().describe()} ({code_digest()[:_SHOWN_OF_DIGEST]})"
    if ledger.state.reservations:
        otherwise = "To go on with this riido, run `riido experiment stop`, and plan the rest with `--after`."
    else:
        otherwise = "No slot is spent, so you can also plan again with this riido."
    remedy = f"{_how_to_get(planned, plan_folder, ledger)} {otherwise}"
    raise Refusal("riido_changed", f"the plan was made by {theirs}, and this is {ours}", remedy)
