"""Claude Code. Its commands go through a second bubblewrap; its file tools keep to the workspace."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field
from pydantic.alias_generators import to_camel

from riido.core import files
from riido.core.records import ForeignRecord
from riido.experiments.agents import adapter
from riido.experiments.agents.adapter import PROGRAM, SETTINGS, WORKSPACE, Launch, Reading
from riido.experiments.events import read_events
from riido.experiments.ledger.receipts import ProcessStatus, Usage
from riido.experiments.plan.experiment import Profile
from riido.sandbox import Mount, Outcome, bubblewrap

KEYS, HOME_VARIABLE, USUAL_HOME, LOGIN = (
    ("ANTHROPIC_API_KEY",),
    "CLAUDE_CONFIG_DIR",
    ".claude",
    ".credentials.json",
)
_OPTIONS = (
    "-p --output-format stream-json --verbose --no-session-persistence --permission-mode acceptEdits "
    "--tools Bash,Read,Edit,Write --allowedTools Bash --setting-sources user --strict-mcp-config"
)


class _ReplyTokens(ForeignRecord):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class _Message(ForeignRecord):
    model: str = ""
    usage: _ReplyTokens | None = None

    @property
    def was_counted(self) -> bool:
        return self.usage is not None and any(self.usage.model_dump().values())


class _Tokens(ForeignRecord, alias_generator=to_camel):
    input_tokens: int
    cache_read_input_tokens: int
    cache_creation_input_tokens: int
    output_tokens: int


class _Event(ForeignRecord):
    type: str
    subtype: str = ""
    message: _Message | None = None
    error: object = None
    error_status: int | None = None
    is_error: bool = False
    api_error_status: int | None = None
    terminal_reason: str | None = None
    models: dict[str, _Tokens] = Field(default_factory=dict, alias="modelUsage")


def _confinement(profile: Profile) -> bytes:
    """The key is dropped before bubblewrap starts, whose own environment its commands can read."""
    options = ["--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--tmpfs", SETTINGS]
    options += ["--die-with-parent", *["--unshare-net"] * (not profile.network)]
    # Claude Code itself runs git, which would start whatever the repository's settings name.
    options += ["--ro-bind", *[f"{WORKSPACE}/.git"] * 2]
    command = shlex.join([f"{PROGRAM}/bwrap", *options, "--", "bash", "-c"])
    return os.fsencode(f'#!/bin/sh\nunset {KEYS[0]} HTTPS_PROXY https_proxy\nexec {command} "$1"\n')


def launch(profile: Profile, program: Path, env: Mapping[str, str], folder: Path) -> Launch:
    files.write_new(folder / "confine", _confinement(profile), 0o755)
    shown = {"claude": program, "confine": folder / "confine", "bwrap": Path(bubblewrap.program())}
    settings = {
        HOME_VARIABLE: SETTINGS,
        "CLAUDE_CODE_SHELL_PREFIX": f"{PROGRAM}/confine",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    if url := adapter.service_url(profile):
        settings["ANTHROPIC_BASE_URL"] = url
    if profile.script:
        settings["CLAUDE_CODE_MAX_RETRIES"] = "0"
    argv = [f"{PROGRAM}/claude", *_OPTIONS.split(), "--model", profile.model or ""]
    argv += ["--effort", profile.effort] if profile.effort else []
    return Launch(argv, settings, {}, [Mount(source, f"{PROGRAM}/{name}") for name, source in shown.items()])


def _usage(result: _Event, replies: list[_Message]) -> Usage | None:
    if not result.models or not all(reply.was_counted for reply in replies):
        return None
    totals = result.models.values()
    fresh = sum(tokens.input_tokens for tokens in totals)
    cached = sum(tokens.cache_read_input_tokens for tokens in totals)
    written = sum(tokens.cache_creation_input_tokens for tokens in totals)
    output = sum(tokens.output_tokens for tokens in totals)
    # Claude Code counts cached input apart from the rest.
    return adapter.usage(fresh + cached + written, cached, written, output)


def _failure(last: _Event, before: _Event) -> ProcessStatus:
    status = last.api_error_status or last.error_status
    if last.terminal_reason == "prompt_too_long":
        return "failed"
    if status in (401, 403) or "authentication_failed" in (last.error, before.error):
        return "auth_error"
    is_service = status or last.terminal_reason == "api_error" or last.subtype == "api_retry"
    return "service_error" if is_service else "failed"


def read(outcome: Outcome, folder: Path) -> Reading:
    seen = [_Event(type=""), _Event(type=""), *read_events(outcome.stdout, _Event)]
    messages = (event.message for event in seen if event.type == "assistant" and event.message)
    replies = [message for message in messages if message.model != "<synthetic>"]
    served = ", ".join(sorted({reply.model for reply in replies})) or None
    at = next((at for at in reversed(range(len(seen))) if seen[at].type == "result"), -1)
    last = seen[at]
    if last.type == "result" and not last.is_error:
        return Reading("completed", None if outcome.truncated else _usage(last, replies), served)
    if last.type == "result" or last.subtype == "api_retry":
        return Reading(_failure(last, seen[at - 1]), None, served)
    return Reading(None, None, served)
