"""riido's own verdict as Harbor's reward: `--verifier riido.integrations.harbor:RiidoVerifier`."""

from inspect import signature
from pathlib import Path
from typing import Any

from harbor.models.task.config import VerifierEnvironmentMode
from harbor.models.task.verifier_mode import resolve_task_verifier_mode
from harbor.models.verifier.result import VerifierResult
from harbor.verifier.base import BaseVerifier

from riido.core.errors import Refusal
from riido.integrations.harbor_trial import ExportedTask, reward_of
from riido.integrations.rewards.judging import Judge


class RiidoVerifier(BaseVerifier):  # type: ignore[misc]
    """`tasks`, `server`, `reward` and `show_sealed` come from `--verifier-kwarg`."""

    def __init__(
        self,
        *,
        tasks: str | Path | None = None,
        server: str | None = None,
        reward: str = "binary",
        show_sealed: bool = False,
        **of_harbor: Any,
    ) -> None:
        # Harbor's class would pass over a misspelt setting.
        if unknown := of_harbor.keys() - signature(BaseVerifier.__init__).parameters.keys():
            message = f"the verifier has no setting {', '.join(sorted(unknown))}"
            raise Refusal(
                "invalid_setting", message, "It takes `tasks`, `server`, `reward` and `show_sealed`."
            )
        super().__init__(**of_harbor)
        self._judge = Judge(tasks, server, reward, show_sealed)

    async def verify(self) -> VerifierResult:
        config = self.task.config
        if resolve_task_verifier_mode(config) != VerifierEnvironmentMode.SHARED:
            message = "a separate verifier environment does not hold the agent's work"
            raise Refusal("invalid_setting", message, "Leave `[verifier]` in task.toml as it was exported.")
        task = ExportedTask(self.task.paths.task_dir, config.metadata)
        # Not Harbor's `verifier` folder, which is mounted in the container.
        logs = self.trial_paths.trial_dir / "riido"
        return VerifierResult(rewards={"reward": await reward_of(self._judge, task, self.environment, logs)})
