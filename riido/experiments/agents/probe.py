"""Try an agent's sandbox with the real program, a scripted service and a dummy key.

When an agent program's own sandbox breaks, each command fails and the program can still exit 0,
which would look like a model that changed nothing.
"""

import shlex

from riido.core.text import excerpt
from riido.experiments.agents import scripted
from riido.experiments.agents import workspace as workspaces
from riido.experiments.agents.credentials import DUMMY
from riido.experiments.agents.launching import AgentRunner
from riido.experiments.agents.places import HOME, SETTINGS
from riido.experiments.agents.workspace import AgentWorkspace
from riido.experiments.plan.manifest import Agent
from riido.experiments.plan.profile import Profile, ScriptedReply
from riido.golang.command import GOCACHE
from riido.sandbox import Outcome
from riido.task.loading import DEFINITION_FILE, Task

# The probe writes a line in this file for each fault, and then `_DONE`.
_FINDINGS = ".riido-probe"
_DONE = "done"
_SECONDS = 120


def _script(profile: Profile, task: Task) -> str:
    # The brackets keep the pattern from finding itself.
    key = f"{DUMMY[:-1]}[{DUMMY[-1]}]"
    places = f"{SETTINGS} {HOME} /tmp /proc/[0-9]*/environ"
    definition = shlex.quote(str(task.folder.resolve() / DEFINITION_FILE))
    steps = [
        f"go env GOCACHE | grep -qx {GOCACHE} || echo 'its commands cannot run go'",
        f"touch {GOCACHE}/probe || echo 'its commands cannot write to the build cache'",
        f"test -e {definition} && echo 'its commands can read the task'",
        f"grep -rqsa '{key}' {places} && echo 'its commands can read the key'",
    ]
    if not profile.command:
        steps.append("command -v bash >/dev/null || echo 'there is no bash'")
        if not profile.network:
            connect = f"bash -c 'exec 3<>/dev/tcp/127.0.0.1/{scripted.PORT}'"
            steps.append(f"{connect} && echo 'its commands reach the network'")
    steps.append(f"echo {_DONE}")
    return "{ " + "; ".join(steps) + "; } > " + f"{_FINDINGS} 2>/dev/null"


def _run_as_the_agents_command(runner: AgentRunner, workspace: AgentWorkspace, script: str) -> Outcome:
    profile = runner.profile
    if profile.command:
        return runner.check(workspace, ["/bin/sh", "-c", script])
    offline = Profile(
        adapter=profile.adapter,
        model=profile.model,
        effort=profile.effort,
        timeout_seconds=_SECONDS,
        script=[ScriptedReply(run=script), ScriptedReply()],
    )
    stand_in = AgentRunner(Agent(profile=offline, program=runner.agent.program), {}, runner.hidden)
    return stand_in.run(workspace, stand_in.prepare(workspace, b"Probe the sandbox.")).outcome


def _why_no_command_ran(outcome: Outcome) -> str:
    # An agent program prints bubblewrap's complaint inside a string of JSON.
    _, _, rest = outcome.stdout.partition(b"bwrap: ")
    complaint, _, _ = rest.partition(b'"')
    return excerpt(complaint or outcome.stderr or outcome.stdout, 600) or outcome.ending


def fault(runner: AgentRunner, task: Task) -> str | None:
    """Say what is wrong with this profile's sandbox, if anything."""
    with workspaces.opened(task) as workspace:
        outcome = _run_as_the_agents_command(runner, workspace, _script(runner.profile, task))
        findings = workspace.tree / _FINDINGS
        lines = findings.read_text(errors="replace").splitlines() if findings.is_file() else []
    if _DONE not in lines:
        return f"it could not run a command ({_why_no_command_ran(outcome)})"
    return ", and ".join(lines[:-1]) or None
