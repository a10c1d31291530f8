"""Helpers for tests that use riido as a person does."""

import json
import os
import subprocess
import sys
from pathlib import Path

from riido.core import git as riido_git

ROOT = Path(__file__).parent.parent
_AUTHOR = {"NAME": "Sample", "EMAIL": "sample@example.com"}
IDENTITY = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in _AUTHOR.items()}


def riido(*args, cwd=None, env=None, stdin=b"", expect=None):
    """Run the real command. No outcome may be a traceback."""
    argv = [sys.executable, "-m", "riido", *map(str, args)]
    environment = os.environ | IDENTITY | {"PYTHONPATH": str(ROOT)} | (env or {})
    done = subprocess.run(argv, cwd=cwd, env=environment, input=stdin, capture_output=True)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    assert expect in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def riido_json(*args, **options):
    return json.loads(riido(*args, "--json", **options).stdout)


def git(folder, *args):
    return riido_git.git(folder, *map(str, args), env=IDENTITY).stdout.decode().strip()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def commit(folder, files, message="Change"):
    """Write files, make the folder a repository if it is none, and commit everything."""
    write(folder, files)
    if not (folder / ".git").exists():
        git(folder, "init", "-qb", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message, "--allow-empty")
    return git(folder, "rev-parse", "HEAD")
