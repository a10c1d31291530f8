"""Try an agent's sandbox with the real program, a scripted service and a dummy key.

When an agent program's own sandbox breaks, each command fails and the program can still exit 0,
which would look like a model that changed nothing.
"""

import shlex

from riido.core.text import excerpt
from riido.experiments.agents import scripted
from riido.experiments.agents import workspace as workspaces
from riido.experiments.agents.adapter import HOME, SETTINGS
from riido.experiments.agents.credentials import DUMMY
from riido.experiments.agents.launching import Runner
from riido.experiments.plan.experiment import Profile, Reply
from riido.experiments.plan.plans import Agent
from riido.golang.command import GOCACHE
from riido.task.loading import DEFINITION_FILE, Task

_FINDINGS, _DONE = ".riido-probe", "done"
_SECONDS = 120


def _script(profile: Profile, task: Task) -> str:
    # The brackets keep the pattern from finding itself.
    key = f"{DUMMY[:-1]}[{DUMMY[-1]}]"
    places = f"{SETTINGS} {HOME} /tmp /proc/[0-9]*/environ"
    definition = shlex.quote(str(task.folder.resolve() / DEFINITION_FILE))
    steps = [
        "go env GOCACHE | grep -qx /gocache || echo 'its commands cannot run go'",
        f"touch {GOCACHE}/probe || echo 'its commands cannot write to the build cache'",
        f"test -e {definition} && echo 'its commands can read the task'",
        f"grep -rqsa '{key}' {places} && echo 'its commands can read the key'",
    ]
    if not profile.command:
        connect = f"bash -c 'exec 3<>/dev/tcp/127.0.0.1/{scripted.PORT}'"
        steps.append("command -v bash >/dev/null || echo 'there is no bash'")
        steps += [] if profile.network else [f"{connect} && echo 'its commands reach the network'"]
    return f"{{ {'; '.join(steps)}; echo {_DONE}; }} > {_FINDINGS} 2>/dev/null"


def fault(runner: Runner, task: Task) -> str | None:
    """Say what is wrong with this profile's sandbox, if anything."""
    profile = runner.profile
    script = _script(profile, task)
    with workspaces.opened(task) as workspace:
        if profile.command:
            outcome = runner.check(workspace, ["/bin/sh", "-c", script])
        else:
            offline = {"network": False, "login": False, "base_url": None, "timeout_seconds": _SECONDS}
            trial = profile.model_copy(update={"script": [Reply(run=script), Reply()], **offline})
            runner = Runner(Agent(profile=trial, program=runner.agent.program), {}, runner.hidden)
            outcome = runner.run(workspace, runner.prepare(workspace, b"Probe the sandbox.")).outcome
        findings = workspace.tree / _FINDINGS
        lines = findings.read_text(errors="replace").splitlines() if findings.is_file() else []
    if _DONE in lines:
        return ", and ".join(lines[:-1]) or None
    said = outcome.stdout.partition(b"bwrap: ")[2].partition(b'"')[0] or outcome.stderr or outcome.stdout
    return f"it could not run a command ({excerpt(said, 600) or outcome.ending})"
