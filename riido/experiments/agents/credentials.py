"""Credentials for one attempt. They live in riido's memory and the sandbox's, and never on a disk."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from riido.core import files, records
from riido.core.errors import Refusal
from riido.experiments import limits
from riido.experiments.agents import claude, codex
from riido.experiments.agents.adapter import SETTINGS
from riido.experiments.plan.experiment import Profile

DUMMY = "riido-dummy-credential"
_REMOVED = b"[secret removed]"
_PROXY_SETTINGS = ("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy")
# Anything shorter is no key, and removing it would mangle honest code.
_SHORTEST_SECRET = 8


class Credentials(NamedTuple):
    env: Mapping[str, str] = {}
    files: Mapping[str, bytes] = {}
    secrets: tuple[bytes, ...] = ()

    def scrub(self, data: bytes) -> bytes:
        for secret in sorted(self.secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                data = data.replace(secret, _REMOVED)
        return data


def _variable(*names: str) -> str:
    if value := next(filter(None, map(os.environ.get, names)), None):
        return value
    remedy = "Set it in the environment of `riido experiment run`."
    raise Refusal("no_credentials", f"the variable {' or '.join(names)} is not set", remedy)


def _login(profile: Profile) -> Credentials:
    program = codex if profile.adapter == "codex" else claude
    path = Path(os.environ.get(program.HOME_VARIABLE) or Path.home() / program.USUAL_HOME, program.LOGIN)
    if not path.is_file():
        raise Refusal(
            "no_credentials", f"there is no saved login at {path}", f"Log in with {profile.adapter}."
        )
    login = files.read_bytes(path, limits.CREDENTIAL)
    tokens = re.findall(rb':\s*"([^"\s]{20,})"', login)
    return Credentials({}, {f"{SETTINGS}/{program.LOGIN}": login}, tuple(tokens))


def gather(profile: Profile) -> Credentials:
    program = codex if profile.adapter == "codex" else claude
    if profile.script:
        login = records.compact({"OPENAI_API_KEY": DUMMY})
        return Credentials(
            {program.KEYS[0]: DUMMY}, {f"{SETTINGS}/{program.LOGIN}": login}, (DUMMY.encode(),)
        )
    if profile.login:
        found = _login(profile)
    else:
        env = {name: _variable(name) for name in profile.secrets}
        env |= {} if profile.command else {program.KEYS[0]: _variable(*program.KEYS)}
        found = Credentials(env, {}, tuple(map(os.fsencode, env.values())))
    is_online = profile.network or not profile.command
    proxies = {name: os.environ[name] for name in _PROXY_SETTINGS if is_online and name in os.environ}
    passwords = re.findall(rb"//([^/@\s]+)@", os.fsencode(" ".join(proxies.values())))
    return Credentials({**proxies, **found.env}, found.files, (*found.secrets, *passwords))
