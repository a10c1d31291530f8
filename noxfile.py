"""riido's sessions. `nix develop` or `./run` provides the environment, so nox makes none."""

import os
import shutil
import sys
from pathlib import Path

import nox

nox.options.default_venv_backend = "none"
nox.options.error_on_missing_interpreters = True
nox.options.sessions = ["verify"]


def _riido(session: nox.Session, *args: str) -> None:
    session.run(sys.executable, "-m", "riido", *args, *session.posargs)


def _from_conda(session: nox.Session, package: str) -> Path:
    """Install a package of conda-forge once, and return the folder of its programs."""
    prefix = Path(".cache/conda", package.replace("=", "-")).absolute()
    if not (prefix / "bin").exists():
        create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
        session.run(*create, "--prefix", prefix, package)
    return prefix / "bin"


def _links_to(name: str, *programs: str | Path) -> Path:
    """A folder for PATH that holds these programs alone."""
    folder = Path(".cache/links", name).absolute()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for program in programs:
        (folder / Path(program).name).symlink_to(shutil.which(program) or program)
    return folder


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
def slow(session: nox.Session) -> None:
    """Run the tests that are too slow for CI. Most compile Go's library from nothing."""
    session.run(sys.executable, "-m", "pytest", "-q", "-n", "auto", "-m", "slow", *session.posargs)


@nox.session
def differential(session: nox.Session) -> None:
    """Compare 1,000 candidates on generated modules with `go test`. `-- --help` lists the options."""
    session.run(sys.executable, "-m", "tests.differential.generated", *session.posargs)


@nox.session
def mutants(session: nox.Session) -> None:
    """Compare verdicts on 300 mutants of published modules with `go test`. `-- --help` lists the options."""
    session.run(sys.executable, "-m", "tests.differential.published", *session.posargs)


@nox.session(venv_backend="venv", python="3.12", reuse_venv=True)
def harbor(session: nox.Session) -> None:
    """As root: run trials of an exported task under real Harbor, in Podman."""
    session.install("--quiet", "--no-deps", "--require-hashes", "-r", "requirements/harbor.txt")
    session.run("python", "-m", "pytest", "-q", "tests/integrations/harbor_trials.py", *session.posargs)


@nox.session
def inspect(session: nox.Session) -> None:
    """Run the longer controls with Inspect, and Inspect's own checks of riido's sandbox."""
    session.run(sys.executable, "-m", "pytest", "-q", "tests/integrations/check_inspect.py", *session.posargs)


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
def containers(session: nox.Session) -> None:
    """As root: build the image, and run the conformance suite in it. `-- --help` lists the options."""
    session.run(sys.executable, "-m", "tests.containers", *session.posargs)


@nox.session
def deployments(session: nox.Session) -> None:
    """As root: try the Kubernetes manifests on an API server and in Podman, and run the Action's steps."""
    programs = [_from_conda(session, name) for name in ("etcd", "kubernetes-server", "kubernetes-client")]
    path = ":".join([os.environ["PATH"], *map(str, programs)])
    tests = ["tests/containers/test_kubernetes.py", "tests/containers/test_action.py"]
    session.run(sys.executable, "-m", "pytest", "-q", *tests, *session.posargs, env={"PATH": path})


@nox.session
def oldgit(session: nox.Session) -> None:
    """Run the tests of Git's objects, or those named after `--`, with Git 2.34 as Ubuntu 22.04 has it."""
    old = _links_to("oldgit", _from_conda(session, "git=2.34.1") / "git")
    tests = session.posargs or [f"tests/core/test_{name}.py" for name in ("git", "freezing", "clones")]
    session.run(sys.executable, "-m", "pytest", "-q", *tests, env={"PATH": f"{old}:{os.environ['PATH']}"})


@nox.session
def condagcc(session: nox.Session) -> None:
    """Run the tests of cgo and of the race detector with conda-forge's gcc as the only compiler."""
    path = f"{_from_conda(session, 'gcc')}:{_links_to('condagcc', 'bwrap', 'git')}"
    tests = ["tests/verify", "-k", "test_cgo or race_detector"]
    session.run(sys.executable, "-m", "pytest", "-q", *tests, env={"PATH": path})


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
