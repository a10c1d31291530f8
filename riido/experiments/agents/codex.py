"""Codex. Its own sandbox confines its commands; these settings close that around the login file."""

import re
from collections.abc import Mapping
from pathlib import Path

import tomli_w

from riido.core import files
from riido.core.records import ForeignRecord
from riido.experiments import limits
from riido.experiments.agents import adapter
from riido.experiments.agents.adapter import HOME, PROGRAM, SETTINGS, WORKSPACE, Launch, Reading
from riido.experiments.events import last_event, read_events
from riido.experiments.ledger.receipts import ProcessStatus, Usage
from riido.experiments.plan.experiment import Profile
from riido.golang.command import GOCACHE
from riido.sandbox import Mount, Outcome

KEYS, HOME_VARIABLE, USUAL_HOME, LOGIN = (
    ("CODEX_API_KEY", "OPENAI_API_KEY"),
    "CODEX_HOME",
    ".codex",
    "auth.json",
)
_REFUSED = re.compile(r"(?i)\b40[13]\b|unauthori[sz]ed|refresh token|(sign|log) in again")


class _Tokens(ForeignRecord):
    input_tokens: int = 0
    cached_input_tokens: int | None = None
    cache_write_input_tokens: int | None = None
    output_tokens: int = 0


class _Error(ForeignRecord):
    message: str = ""


class _Event(ForeignRecord):
    type: str
    message: str = ""
    error: _Error | None = None
    usage: _Tokens | None = None


class _Info(ForeignRecord):
    total_token_usage: _Tokens


class _Payload(ForeignRecord):
    type: str = ""
    role: str = ""
    info: _Info | None = None


class _SessionLine(ForeignRecord):
    type: str
    payload: _Payload


def _settings(profile: Profile, env: Mapping[str, str]) -> bytes:
    access = dict.fromkeys((WORKSPACE, GOCACHE, HOME, "/tmp"), "write")
    access |= {":root": "read", f"{SETTINGS}/{LOGIN}": "deny"}
    settings: dict[str, object] = {
        "approval_policy": "never",
        "web_search": "disabled",
        "allow_login_shell": False,
        "default_permissions": "riido",
        "permissions": {"riido": {"filesystem": access, "network": {"enabled": profile.network}}},
        # PATH is inherited, since Codex puts its own tools on it.
        "shell_environment_policy": {"inherit": "core", "set": {n: env[n] for n in env if n != "PATH"}},
        # A shell snapshot would write the environment, key included, to a file.
        "features": {"shell_snapshot": False, "plugins": False, "apps": False},
        "analytics": {"enabled": False},
    }
    if profile.effort:
        settings["model_reasoning_effort"] = profile.effort
    if url := adapter.service_url(profile, "/v1"):
        service = {"name": "riido", "base_url": url, "env_key": KEYS[0], "wire_api": "responses"}
        retries = {"request_max_retries": 0, "stream_max_retries": 0} if profile.script else {}
        settings |= {"model_provider": "riido", "model_providers": {"riido": service | retries}}
    return tomli_w.dumps(settings).encode()


def launch(profile: Profile, program: Path, env: Mapping[str, str], folder: Path) -> Launch:
    # npm's build finds its helpers in the folders around it.
    is_packaged = (program.parent.parent / "codex-package.json").exists()
    inside = f"{PROGRAM}/bin/{program.name}"
    mounts = [Mount(program.parent.parent, PROGRAM) if is_packaged else Mount(program, inside)]
    mounts.append(Mount(files.make_folder(folder / "sessions"), f"{SETTINGS}/sessions", "rw"))
    argv = [inside, "exec", "--json", "--skip-git-repo-check", "-m", profile.model or "", "-"]
    return Launch(
        argv, {HOME_VARIABLE: SETTINGS}, {f"{SETTINGS}/config.toml": _settings(profile, env)}, mounts
    )


def _every_reply_was_counted(folder: Path) -> bool:
    """The printed total hides a reply without usage. The session's log shows a total that did not grow."""
    logs = [path for path in (folder / "sessions").rglob("*.jsonl") if not path.is_symlink()]
    # A second log is a subagent's, whose tokens the printed total leaves out.
    if len(logs) != 1 or logs[0].stat().st_size > limits.TRACE.most:
        return False
    total, replied = 0, False
    for line in read_events(logs[0].read_bytes(), _SessionLine):
        if line.type == "response_item":
            replied |= line.payload.role == "assistant" or line.payload.type.endswith("_call")
        elif line.payload.type == "token_count":
            now = line.payload.info.total_token_usage.input_tokens if line.payload.info else 0
            if replied and now <= total:
                return False
            total, replied = max(total, now), False
    return not replied


def _usage(tokens: _Tokens | None, folder: Path) -> Usage | None:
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
    last = last_event(outcome.stdout, _Event)
    if last is None:
        return Reading()
    if last.type == "turn.completed":
        return Reading("completed", _usage(last.usage, folder))
    # An `error` is a retry. It matters only if nothing came after it.
    if last.type in ("turn.failed", "error"):
        return Reading(_failure(last.error.message if last.error else last.message))
    return Reading()
