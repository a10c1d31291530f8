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
from riido.experiments.plan.profile import Profile

DUMMY = "riido-dummy-credential"
_SIGN_INS = {"codex": codex.SIGN_IN, "claude": claude.SIGN_IN}
_REMOVED = b"[secret removed]"
_PROXY_SETTINGS = ("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy")
# Anything shorter is no key, and removing it would mangle honest code.
_SHORTEST_SECRET = 8
# Any long value in a login file may be a token.
_TOKEN_IN_JSON = re.compile(rb':\s*"([^"\s]{20,})"')
_USER_AND_PASSWORD_IN_URL = re.compile(rb"//([^/@\s]+)@")


class Credentials(NamedTuple):
    env: Mapping[str, str] = {}
    files: Mapping[str, bytes] = {}
    secrets: tuple[bytes, ...] = ()

    def scrub(self, data: bytes) -> bytes:
        # The longest first, since one secret may hold another.
        for secret in sorted(self.secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                data = data.replace(secret, _REMOVED)
        return data


def _first_set(*names: str) -> str:
    for name in names:
        if value := os.environ.get(name):
            return value
    remedy = "Set it in the environment of `riido experiment run`."
    raise Refusal("no_credentials", f"the variable {' or '.join(names)} is not set", remedy)


def _dummy(profile: Profile) -> Credentials:
    """A key and a login file both, so that the probe can look for either."""
    sign_in = _SIGN_INS[profile.adapter]
    login = records.compact({"OPENAI_API_KEY": DUMMY})
    return Credentials({sign_in.key_variable: DUMMY}, {sign_in.staged_login: login}, (DUMMY.encode(),))


def _saved_login(profile: Profile) -> Credentials:
    sign_in = _SIGN_INS[profile.adapter]
    home = os.environ.get(sign_in.home_variable) or Path.home() / sign_in.usual_home
    path = Path(home, sign_in.login_file)
    if not path.is_file():
        remedy = f"Log in with {profile.adapter}."
        raise Refusal("no_credentials", f"there is no saved login at {path}", remedy)
    login = files.read_bytes(path, limits.CREDENTIAL)
    return Credentials(files={sign_in.staged_login: login}, secrets=tuple(_TOKEN_IN_JSON.findall(login)))


def _from_variables(profile: Profile) -> Credentials:
    if profile.command:
        env = {name: _first_set(name) for name in profile.secrets}
    else:
        sign_in = _SIGN_INS[profile.adapter]
        env = {sign_in.key_variable: _first_set(sign_in.key_variable, *sign_in.other_key_variables)}
    return Credentials(env, secrets=tuple(os.fsencode(value) for value in env.values()))


def _with_proxies(found: Credentials) -> Credentials:
    proxies = {name: os.environ[name] for name in _PROXY_SETTINGS if name in os.environ}
    passwords = _USER_AND_PASSWORD_IN_URL.findall(os.fsencode(" ".join(proxies.values())))
    return Credentials({**proxies, **found.env}, found.files, (*found.secrets, *passwords))


def gather(profile: Profile) -> Credentials:
    if profile.script:
        return _dummy(profile)
    found = _saved_login(profile) if profile.login else _from_variables(profile)
    return _with_proxies(found) if profile.is_online else found
