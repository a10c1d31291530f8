"""Codex. Its own sandbox confines its commands; these settings close that around the login file."""

import re
from collections.abc import Mapping
from pathlib import Path

import tomli_w

from riido.core import files
from riido.core.records import ForeignRecord
from riido.experiments import limits
from riido.experiments.agents import adapter
from riido.experiments.agents.adapter import Launch, Reading, SignIn
from riido.experiments.agents.places import HOME, PROGRAM, SETTINGS, WORKSPACE
from riido.experiments.events import last_event, read_events
from riido.experiments.ledger.receipts import ProcessStatus, TokenUsage
from riido.experiments.plan.profile import Profile
from riido.golang.command import GOCACHE
from riido.sandbox import Mount, Outcome

SIGN_IN = SignIn(
    key_variable="CODEX_API_KEY",
    other_key_variables=("OPENAI_API_KEY",),
    home_variable="CODEX_HOME",
    usual_home=".codex",
    login_file="auth.json",
)
_REFUSED = re.compile(r"(?i)\b40[13]\b|unauthori[sz]ed|refresh token|(sign|log) in again")


class _CodexTokens(ForeignRecord):
    input_tokens: int = 0
    cached_input_tokens: int | None = None
    cache_write_input_tokens: int | None = None
    output_tokens: int = 0


class _CodexError(ForeignRecord):
    message: str = ""


class _CodexEvent(ForeignRecord):
    type: str
    message: str = ""
    error: _CodexError | None = None
    usage: _CodexTokens | None = None


class _SessionInfo(ForeignRecord):
    total_token_usage: _CodexTokens


class _SessionPayload(ForeignRecord):
    type: str = ""
    role: str = ""
    info: _SessionInfo | None = None

    @property
    def is_reply(self) -> bool:
        return self.role == "assistant" or self.type.endswith("_call")

    @property
    def input_so_far(self) -> int:
        return self.info.total_token_usage.input_tokens if self.info else 0


class _SessionLine(ForeignRecord):
    type: str
    payload: _SessionPayload


def _provider(profile: Profile, url: str) -> dict[str, object]:
    provider: dict[str, object] = {
        "name": "riido",
        "base_url": url,
        "env_key": SIGN_IN.key_variable,
        "wire_api": "responses",
    }
    if profile.script:
        provider |= {"request_max_retries": 0, "stream_max_retries": 0}
    return provider


def _settings(profile: Profile, env: Mapping[str, str]) -> bytes:
    access = dict.fromkeys((WORKSPACE, GOCACHE, HOME, "/tmp"), "write")
    access |= {":root": "read", SIGN_IN.staged_login: "deny"}
    # PATH is inherited, since Codex puts its own tools on it.
    for_commands = {name: value for name, value in env.items() if name != "PATH"}
    settings: dict[str, object] = {
        "approval_policy": "never",
        "web_search": "disabled",
        "allow_login_shell": False,
        "default_permissions": "riido",
        "permissions": {"riido": {"filesystem": access, "network": {"enabled": profile.network}}},
        "shell_environment_policy": {"inherit": "core", "set": for_commands},
        # A shell snapshot would write the environment, key included, to a file.
        "features": {"shell_snapshot": False, "plugins": False, "apps": False},
        "analytics": {"enabled": False},
    }
    if profile.effort:
        settings["model_reasoning_effort"] = profile.effort
    if url := adapter.service_url(profile, "/v1"):
        settings["model_provider"] = "riido"
        settings["model_providers"] = {"riido": _provider(profile, url)}
    return tomli_w.dumps(settings).encode()


def launch(profile: Profile, program: Path, env: Mapping[str, str], folder: Path) -> Launch:
    inside = f"{PROGRAM}/bin/{program.name}"
    package = program.parent.parent
    if (package / "codex-package.json").exists():
        # npm's build finds its helpers in the folders around it.
        mounts = [Mount(package, PROGRAM)]
    else:
        mounts = [Mount(program, inside)]
    mounts.append(Mount(files.make_folder(folder / "sessions"), f"{SETTINGS}/sessions", "rw"))
    argv = [inside, "exec", "--json", "--skip-git-repo-check", "-m", profile.model or "", "-"]
    staged = {f"{SETTINGS}/config.toml": _settings(profile, env)}
    return Launch(argv, env={SIGN_IN.home_variable: SETTINGS}, files=staged, mounts=mounts)


def _every_reply_was_counted(folder: Path) -> bool:
    """The printed total hides a reply without usage. The session's log shows a total that did not grow."""
    logs = [path for path in (folder / "sessions").rglob("*.jsonl") if not path.is_symlink()]
    # A second log is a subagent's, whose tokens the printed total leaves out.
    if len(logs) != 1 or logs[0].stat().st_size > limits.TRACE.most:
        return False
    total = 0
    awaits_count = False
    for line in read_events(logs[0].read_bytes(), _SessionLine):
        if line.type == "response_item":
            if line.payload.is_reply:
                awaits_count = True
        elif line.payload.type == "token_count":
            if awaits_count and line.payload.input_so_far <= total:
                return False
            total = max(total, line.payload.input_so_far)
            awaits_count = False
    return not awaits_count


def _usage(tokens: _CodexTokens | None, folder: Path) -> TokenUsage | None:
    if tokens is None or not _every_reply_was_counted(folder):
        return None
    return adapter.usage(
        tokens.input_tokens, tokens.cached_input_tokens, tokens.cache_write_input_tokens, tokens.output_tokens
    )


def _failure(message: str) -> ProcessStatus:
    if "context window" in message:
        return "failed"
    return "auth_error" if _REFUSED.search(message) else "service_error"


def read(outcome: Outcome, folder: Path) -> Reading:
    last = last_event(outcome.stdout, _CodexEvent)
    if last is None:
        return Reading()
    if last.type == "turn.completed":
        return Reading("completed", _usage(last.usage, folder))
    # An `error` is a retry. It matters only if nothing came after it.
    if last.type in ("turn.failed", "error"):
        return Reading(_failure(last.error.message if last.error else last.message))
    return Reading()
