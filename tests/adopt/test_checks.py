"""`verify:` commands in the real sandbox, with real tools."""

import importlib.util
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from riido.adopt.checks.vacuity import no_test_ran
from riido.core import cache
from tests import support


def statuses(project, expected, *args):
    checks = project.checks(expected, *args)
    assert {check["command"]: check["status"] for check in checks} == expected, "\n".join(map(str, checks))


def test_how_a_command_ends(project):
    expected = {
        "test -f src/config.py && [[ -d src ]]": "passed",
        '["test", "a b;", "=", "a b;"]': "passed",
        '[ "src" = "src" ]': "passed",
        "false; test $? = 1": "passed",
        "exit 3": "failed",
        "echo command not found; exit 1": "failed",
        "no-such-program": "could_not_run",
        '["no-such-program"]': "could_not_run",
        '["true", 1]': "could_not_run",
        "./src/config.py": "could_not_run",
    }
    statuses(project, expected)
    statuses(project, {"sleep 600": "could_not_run"}, "--verify-timeout", 1)


def test_each_command_gets_a_clean_copy_of_the_commit(project):
    support.git(project.folder, "tag", "-am", "First", "v1")
    clean = 'test -z "$(git status --porcelain)" && test ! -e .env && git describe'
    changes = ["mkdir -p a/b; chmod 0 a", "echo >> src/config.py", "rm -r src .git", "mv src s; ln -s s src"]
    support.write(project.folder, {".env": ""})
    commands = []
    for number, change in enumerate(changes):
        commands += [change, f"{clean} # {number}"]
    statuses(project, dict.fromkeys(commands, "passed"), "--jobs", 1)
    assert support.git(project.folder, "status", "--porcelain") == ""


def test_a_submodule_is_in_the_copy(project):
    support.commit(project.folder / "part", {"file": ""})
    project.commit({".gitmodules": '[submodule "part"]\npath = part\nurl = ./part\n'})
    statuses(project, {"test -f part/file": "passed"})


def test_a_pass_at_the_base_is_vacuous(project):
    project.commit({"feature": ""})
    base = support.git(project.folder, "rev-parse", "HEAD~")
    statuses(project, {"test -f feature": "passed", "test -d src": "vacuous"}, "--base", base)
    assert project.refusal("--base=--all") == "unknown_commit"


def test_a_command_cannot_reach_a_server_of_the_callers(project, server):
    statuses(project, {f"echo > /dev/tcp/127.0.0.1/{server.server_port}": "failed"})


def test_tools_are_there_unchangeable_and_secrets_are_not(project, tmp_path, monkeypatch):
    home = tmp_path / "home"
    secrets = [
        ".ssh/id_rsa",
        ".netrc",
        ".npmrc",
        "notes.txt",
        "bin/.env",
        "bin/token.txt",
        ".local/share/keys",
    ]
    secrets += [".cargo/credentials.toml", ".config/gh/hosts.yml", "go/pkg/mod/cache/vcs/a/config"]
    support.write(home, dict.fromkeys(secrets, "CANARY\n"))
    cargo = '[registries.a]\nindex = "https://me:CANARY@example.com/"\ntoken = "CANARY"\n'
    support.write(home, {".cargo/config.toml": cargo, "data/table": "", "kit/lib/greeting": "echo hello\n"})
    support.write(home, {"kit/bin/greet": "#!/bin/sh\n. ~/kit/lib/greeting\n", ".local/bin/.keep": ""})
    (home / "kit/bin/greet").chmod(0o755)
    (home / ".local/bin/greet").symlink_to(home / "kit/bin/greet")
    support.write(
        project.folder, {".env": "CANARY", ".venv/pip.conf": "CANARY", "node_modules/.npmrc": "CANARY"}
    )
    support.git(project.folder, "config", "remote.origin.url", "https://me:CANARY@example.com/")
    monkeypatch.setenv("RIIDO_CACHE", str(cache.root()))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{home}:{home}/bin:{home}/.local/bin:{os.environ['PATH']}")
    for name in "CARGO_HOME", "GOPATH", "GOMODCACHE":
        monkeypatch.delenv(name, raising=False)
    for name in "GITHUB_TOKEN", "DATABASE_URL", "OPENAI_API_KEY":
        monkeypatch.setenv(name, "CANARY")
    look = "{ env; find ~ . -type f -exec cat {} +; } | grep -a 'CANAR[Y]'"
    expected = {"greet": "passed", "grep example.com ~/.cargo/config.toml": "passed", look: "failed"}
    expected |= {"echo > ~/kit/bin/greet": "failed", "touch .venv/new": "failed", "ls ~/data/table": "failed"}
    statuses(project, expected)
    named = ("--verify-mount", home / "data", "--verify-env", "DATABASE_URL")
    statuses(project, {"ls ~/data/table": "passed", look: "passed"}, *named)
    assert project.refusal("--verify-mount", home) == "bad_mount"


def test_python_with_a_dependency_in_its_virtual_environment(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    (packages,) = project.folder.glob(".venv/lib/*/site-packages")
    for name in "_pytest", "pytest", "pluggy", "iniconfig", "packaging", "pygments", "py":
        module = Path(importlib.util.find_spec(name).origin)
        source = module.parent if module.stem == "__init__" else module
        copy = shutil.copytree if source.is_dir() else shutil.copy
        copy(source, packages / source.name)
    tests = "import pytest, iniconfig\ndef test_real(): assert iniconfig.IniConfig\n"
    project.commit({"test_it.py": tests + "def test_later(): pytest.skip()\n"})
    run = ".venv/bin/python -m pytest -q -k"
    statuses(project, {f"{run} real": "passed", f"{run} later": "vacuous"})


def test_node_with_a_dependency_in_node_modules(project):
    support.write(project.folder, {"node_modules/pad/index.js": "module.exports = (s) => ' ' + s"})
    test = "require('node:test')('pads', () => require('node:assert').equal(require('pad')('a'), ' a'))"
    project.commit({"package.json": '{"scripts": {"test": "node --test"}}', "pad.test.js": test})
    statuses(project, {"npm test": "passed", "node --test --test-name-pattern=none": "vacuous"})


@pytest.mark.slow
def test_go_with_a_dependency_in_the_module_cache(project, tmp_path, monkeypatch, toolchain):
    module = "module example.com/pad\n"
    versions = support.write(tmp_path / "proxy/example.com/pad/@v", {"v1.0.0.mod": module})
    support.write(versions, {"v1.0.0.info": '{"Version": "v1.0.0"}'})
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.com/pad@v1.0.0/go.mod", module)
        archive.writestr("example.com/pad@v1.0.0/pad.go", "package pad\nconst Width = 2\n")
    settings = {
        "GOMODCACHE": tmp_path / "modules",
        "GOPROXY": (tmp_path / "proxy").as_uri(),
        "GOSUMDB": "off",
    }
    settings |= {
        "GOFLAGS": "-modcacherw",
        "GOTOOLCHAIN": "local",
        "PATH": f"{toolchain.root}/bin:{os.environ['PATH']}",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    test = 'package a\nimport ("testing"; "example.com/pad")\n'
    test += "func TestWidth(t *testing.T) { t.Log(pad.Width) }\n"
    project.commit({"go.mod": "module a\ngo 1.21\nrequire example.com/pad v1.0.0\n", "a_test.go": test})
    for command in "go mod tidy", "go test -vet=off":
        subprocess.run(command.split(), check=True, capture_output=True)
    statuses(project, {"go test -vet=off ./...": "passed", "go test -vet=off -run None ./...": "vacuous"})


def test_go_finds_a_committed_go_work(project, monkeypatch, toolchain):
    monkeypatch.setenv("PATH", f"{toolchain.root}/bin:{os.environ['PATH']}")
    monkeypatch.delenv("GOWORK", raising=False)
    modules = {"a/go.mod": "module a\n", "a/a.go": 'package a\nimport _ "b"\n', "b/go.mod": "module b\n"}
    project.commit(modules | {"b/b.go": "package b\n", "go.work": "go 1.21\nuse ./a\nuse ./b\n"})
    statuses(project, {"cd a && go build": "passed", "cd a && GOWORK=off go build": "failed"})


CARGO = "test result: ok. {} passed; 0 failed; 0 ignored; 0 measured; 2 filtered out; finished in 0.00s\n"


@pytest.mark.parametrize(
    ("output", "is_vacuous"),
    [
        ("?   \ta/b\t[no test files]\nok  \ta\t0.01s [no tests to run]\n", True),
        ("?   \ta/b\t[no test files]\nok  \ta\t0.01s\nok  \ta/c\t0.01s [no tests to run]\n", False),
        ("=== RUN   TestA\n--- SKIP: TestA (0.00s)\nPASS\nok  \ta\t0.01s\n", True),
        ("===== 3 deselected in 0.01s =====\n", True),
        ("\x1b[33mno tests ran\x1b[0m in 0.01s\n", True),
        ("===== 1 passed, 3 skipped in 0.01s =====\n", False),
        (CARGO.format(0) * 2, True),
        (CARGO.format(10) + CARGO.format(0), False),
        ("Tests:       3 skipped, 3 total\n", True),
        ("Tests:       3 skipped, 1 passed, 4 total\n", False),
        ("No tests found, exiting with code 0\n", True),
        ("  0 passing (1ms)\n", True),
        ("  10 passing (1ms)\n", False),
        ("", False),
    ],
)
def test_a_runner_that_ran_no_test_is_recognised(output, is_vacuous):
    assert bool(no_test_ran(output)) == is_vacuous
