"""Claude Code. Its commands go through a second bubblewrap; its file tools keep to the workspace."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import Field
from pydantic.alias_generators import to_camel

from riido.core import files
from riido.core.records import ForeignRecord
from riido.experiments.agents import adapter
from riido.experiments.agents.adapter import Launch, Reading, SignIn
from riido.experiments.agents.places import PROGRAM, SETTINGS, WORKSPACE
from riido.experiments.events import read_events
from riido.experiments.ledger.receipts import ProcessStatus, TokenUsage
from riido.experiments.plan.profile import Profile
from riido.sandbox import Mount, Outcome, installation

SIGN_IN = SignIn(
    key_variable="ANTHROPIC_API_KEY",
    home_variable="CLAUDE_CONFIG_DIR",
    usual_home=".claude",
    login_file=".credentials.json",
)
_OPTIONS = (
    "-p --output-format stream-json --verbose --no-session-persistence --permission-mode acceptEdits "
    "--tools Bash,Read,Edit,Write --allowedTools Bash --setting-sources user --strict-mcp-config"
)
# The model of a message that Claude Code wrote itself.
_NO_MODEL = "<synthetic>"


class _ReplyTokens(ForeignRecord):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class _ClaudeMessage(ForeignRecord):
    model: str = ""
    usage: _ReplyTokens | None = None

    @property
    def was_counted(self) -> bool:
        return self.usage is not None and any(self.usage.model_dump().values())


class _ModelTokens(ForeignRecord, alias_generator=to_camel):
    input_tokens: int
    cache_read_input_tokens: int
    cache_creation_input_tokens: int
    output_tokens: int


class _ClaudeEvent(ForeignRecord):
    type: str
    subtype: str = ""
    message: _ClaudeMessage | None = None
    error: object = None
    error_status: int | None = None
    is_error: bool = False
    api_error_status: int | None = None
    terminal_reason: str | None = None
    models: dict[str, _ModelTokens] = Field(default_factory=dict, alias="modelUsage")


def _confinement(profile: Profile) -> bytes:
    """The script that Claude Code starts each of its commands with."""
    options = ["--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--tmpfs", SETTINGS]
    options.append("--die-with-parent")
    if not profile.network:
        options.append("--unshare-net")
    # Claude Code itself runs git, which would start whatever the repository's settings name.
    options += ["--ro-bind", f"{WORKSPACE}/.git", f"{WORKSPACE}/.git"]
    command = shlex.join([f"{PROGRAM}/bwrap", *options, "--", "bash", "-c"])
    # The key is dropped before bubblewrap starts, whose own environment its commands can read.
    unset = f"unset {SIGN_IN.key_variable} HTTPS_PROXY https_proxy"
    return os.fsencode(f'#!/bin/sh\n{unset}\nexec {command} "$1"\n')


def launch(profile: Profile, program: Path, env: Mapping[str, str], folder: Path) -> Launch:
    files.write_new(folder / "confine", _confinement(profile), 0o755)
    mounts = [
        Mount(program, f"{PROGRAM}/claude"),
        Mount(folder / "confine", f"{PROGRAM}/confine"),
        Mount(Path(installation.program()), f"{PROGRAM}/bwrap"),
    ]
    settings = {
        SIGN_IN.home_variable: SETTINGS,
        "CLAUDE_CODE_SHELL_PREFIX": f"{PROGRAM}/confine",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    if url := adapter.service_url(profile):
        settings["ANTHROPIC_BASE_URL"] = url
    if profile.script:
        settings["CLAUDE_CODE_MAX_RETRIES"] = "0"
    argv = [f"{PROGRAM}/claude", *_OPTIONS.split(), "--model", profile.model or ""]
    if profile.effort:
        argv += ["--effort", profile.effort]
    return Launch(argv, env=settings, mounts=mounts)


def _replies(events: Sequence[_ClaudeEvent]) -> list[_ClaudeMessage]:
    replies = []
    for event in events:
        if event.type == "assistant" and event.message and event.message.model != _NO_MODEL:
            replies.append(event.message)
    return replies


def _usage(result: _ClaudeEvent, replies: Sequence[_ClaudeMessage]) -> TokenUsage | None:
    if not result.models or not all(reply.was_counted for reply in replies):
        return None
    totals = result.models.values()
    fresh = sum(tokens.input_tokens for tokens in totals)
    cached = sum(tokens.cache_read_input_tokens for tokens in totals)
    written = sum(tokens.cache_creation_input_tokens for tokens in totals)
    output = sum(tokens.output_tokens for tokens in totals)
    # Claude Code counts cached input apart from the rest.
    return adapter.usage(fresh + cached + written, cached, written, output)


def _up_to_the_result(events: Sequence[_ClaudeEvent]) -> Sequence[_ClaudeEvent]:
    """The events up to the last result, or all of them if there is none."""
    results = [index for index, event in enumerate(events) if event.type == "result"]
    return events[: results[-1] + 1] if results else events


def _failure(events: Sequence[_ClaudeEvent]) -> ProcessStatus:
    """The last event tells of the failure. The one before it may give the cause."""
    last = events[-1]
    if last.terminal_reason == "prompt_too_long":
        return "failed"
    status = last.api_error_status or last.error_status
    if status in (401, 403) or any(event.error == "authentication_failed" for event in events[-2:]):
        return "auth_error"
    if status or last.terminal_reason == "api_error" or last.subtype == "api_retry":
        return "service_error"
    return "failed"


def read(outcome: Outcome, folder: Path) -> Reading:
    events = list(read_events(outcome.stdout, _ClaudeEvent))
    if not events:
        return Reading()
    replies = _replies(events)
    served = ", ".join(sorted({reply.model for reply in replies})) or None
    deciding = _up_to_the_result(events)
    last = deciding[-1]
    if last.type == "result" and not last.is_error:
        # Output that was cut may have lost a reply that had no usage.
        usage = None if outcome.truncated else _usage(last, replies)
        return Reading("completed", usage, served)
    if last.type == "result" or last.subtype == "api_retry":
        return Reading(_failure(deciding), served_model=served)
    return Reading(served_model=served)
