"""riido's sessions. `nix develop` or `./run` provides the environment, so nox makes none."""

import sys
from pathlib import Path

import nox

nox.options.default_venv_backend = "none"
nox.options.sessions = ["verify"]


def _riido(session: nox.Session, *args: str) -> None:
    session.run(sys.executable, "-m", "riido", *args, *session.posargs)


@nox.session
def verify(session: nox.Session) -> None:
    """Replay all evidence, and compare it byte for byte."""
    _riido(session, "replay")


@nox.session
def build(session: nox.Session) -> None:
    """Run `riido build` with the arguments after `--`."""
    _riido(session, "build")


@nox.session
def freeze(session: nox.Session) -> None:
    """Run `riido freeze` with the arguments after `--`."""
    _riido(session, "freeze")


@nox.session
def audit(session: nox.Session) -> None:
    """Run `riido audit` with the arguments after `--`."""
    _riido(session, "audit")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests."""
    session.run(sys.executable, "-m", "pytest", "-q", "-n", "auto", "--dist", "worksteal", *session.posargs)


@nox.session
def differential(session: nox.Session) -> None:
    """Compare 1,000 candidates on generated modules with `go test`. `-- --help` lists the options."""
    session.run(sys.executable, "-m", "tests.differential.generated", *session.posargs)


@nox.session
def mutants(session: nox.Session) -> None:
    """Compare verdicts on 300 mutants of published modules with `go test`. `-- --help` lists the options."""
    session.run(sys.executable, "-m", "tests.differential.published", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, types and the direction of imports."""
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def nix(session: nox.Session) -> None:
    """Enter the flake's shell offline, and replay evidence there."""
    session.run(sys.executable, "nix/check.py", *session.posargs)


@nox.session
def clones(session: nox.Session) -> None:
    """As root: replay everything in two fresh clones, as two users with empty caches."""
    session.run(sys.executable, "-m", "tests.builds.clones")


@nox.session
def bench(session: nox.Session) -> None:
    """Run the benchmarks named after `--`, or all. A missed target fails the session."""
    scripts = sorted(path for path in Path("benchmarks").glob("*.py") if "__main__" in path.read_text())
    missed = []
    for name in session.posargs or [path.stem for path in scripts]:
        try:
            session.run(sys.executable, "-m", f"benchmarks.{name}")
        except nox.command.CommandFailed:
            missed.append(name)
    if missed:
        session.error(f"missed a target: {', '.join(missed)}")
