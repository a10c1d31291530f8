"""What is recorded of gates, routers and attempts. All of it is public: no trace, path or secret."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from riido.core.records import Record, is_absent
from riido.experiments.plan.installation import Origin
from riido.verify.verdict import Cause, Status, Verdict

Tokens = Annotated[int, Field(ge=0, le=10**15)]
ProcessStatus = Literal[
    "completed",
    "failed",
    "timeout",
    "resource_limit",
    "service_error",
    "auth_error",
    "sandbox_broken",
    "killed",
    "interrupted",
]
AttemptOutcome = Literal["accepted", "rejected", "unknown"]
RoutingState = Literal["predicted", "abstained", "failed"]
# Endings that say nothing of the agent.
_NOT_THE_AGENTS = ("service_error", "auth_error", "sandbox_broken", "killed", "interrupted")


class TokenUsage(Record):
    """For the whole attempt. `input_tokens` is all input, and so includes the next two."""

    input_tokens: Tokens
    cached_input_tokens: Tokens | None = None
    cache_write_tokens: Tokens | None = None
    output_tokens: Tokens

    @model_validator(mode="after")
    def _require_consistent(self) -> Self:
        cached = (self.cached_input_tokens or 0) + (self.cache_write_tokens or 0)
        if cached > self.input_tokens:
            raise ValueError("`input_tokens` must include the cached tokens")
        return self


class Judgement(Record):
    """The part of a verdict that a replay compares."""

    status: Status
    reason: str
    cause: Cause | None
    terminal_passes: int | None

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        return cls(
            status=verdict.status,
            reason=verdict.reason,
            cause=verdict.cause,
            terminal_passes=verdict.terminal_passes,
        )


def explanation(verdict: Verdict) -> str:
    """A few words on a verdict, for a message. They may name paths, so no receipt holds them."""
    return verdict.diagnostics[0].message if verdict.diagnostics else verdict.reason


class Receipt(Record):
    slot: int
    task: str
    profile: str
    control: bool
    requested_model: str | None
    requested_effort: str | None
    # As the agent program reports it. No provider attests it.
    served_model: str | None
    process: ProcessStatus
    exit_code: int | None
    # Processes that still saw the sandbox, and so its credentials, after the attempt. Any stops the ledger.
    surviving_processes: int
    # The SHA-256 of the patch. Null if the workspace could not be written as one.
    candidate: str | None
    secret_removed: bool
    verdict: Judgement
    usage: TokenUsage | None
    # The usage at list prices. Absent if either is unknown.
    estimated_usd: float | None = Field(default=None, ge=0, exclude_if=is_absent)
    started: str
    agent_seconds: float
    verification_seconds: float

    @property
    def outcome(self) -> AttemptOutcome:
        if self.verdict.status == "accepted":
            return "accepted"
        if self.verdict.status == "rejected" and self.process not in _NOT_THE_AGENTS:
            return "rejected"
        return "unknown"

    @property
    def trouble(self) -> str | None:
        """What went wrong around the agent, and may go wrong for the next slot too."""
        if self.process in _NOT_THE_AGENTS:
            return self.process
        return "verifier_unavailable" if self.verdict.cause == "environment" else None


class Gates(Record):
    """What one controller checked before its first reservation."""

    frozen_commit: str
    riido_version: str
    # What riido's files were compared with.
    riido_origin: Origin
    riido_commit: str | None
    # The verdict on each control, for the tasks that no earlier entry lists. Each passed the self-check too.
    controls: dict[str, dict[str, Status]]
    probed_profiles: list[str]


class Routing(Record):
    """What the router said of one whole prompt."""

    task: str
    prompt: str
    prompt_bytes: int
    state: RoutingState
    prediction: str | None
    truncated: bool | None
