"""Tasks like a benchmark's rows: a published module with one bug, and a test file that shows it."""

import os
import random
import re
from typing import NamedTuple

import tomli_w

from benchmarks.subjects import TOOLCHAIN, Subject
from riido.core import files, git, records
from riido.core.digests import tree_digest
from riido.golang.modules import downloads
from riido.patch import diffs
from riido.task import loading
from riido.task.lock import LOCK_FILE
from riido.verify.locking import locker


class Bug(NamedTuple):
    module: str
    version: str
    checksum: str
    file: str
    right: bytes
    wrong: bytes
    # The contract. It adds the tests that show the bug, or changes them.
    test_file: str
    showing: str
    is_added: bool
    # Which of that file's tests are listed.
    listed: str = ""


BUGS = {
    "pflag": Bug(
        *("github.com/spf13/pflag", "v1.1.0", "h1:6W6MbVUrnMb8PEhjkqwsVLY7ryuzRfFHF4mQd7L94ag="),
        *("string_slice.go", b"append(*s.value, v...)", b"append(v, *s.value...)"),
        *("string_slice_test.go", "TestSS", True),
    ),
    "semver": Bug(
        *("github.com/Masterminds/semver/v3", "v3.5.0", "h1:kQceYJfbupGfZOKZQg0kou0DgAKhzDg2NZPAwZ/2OOE="),
        *("version.go", b"vNext.minor = v.minor + 1", b"vNext.minor = v.minor + 2"),
        *("version_test.go", "TestInc", False),
    ),
    "toml": Bug(
        *("github.com/BurntSushi/toml", "v1.6.0", "h1:dRaEfpa2VI55EwlIW72hMRHdWouJeRF7TPYhI+AUQjk="),
        *("meta.go", b"md.decoded[key.String()]; !ok", b"md.decoded[key.String()]; ok"),
        *("decode_test.go", "Test", False),
    ),
    "gjson": Bug(
        *("github.com/tidwall/gjson", "v1.21.0", "h1:aj+WDwvwJZT7aeeacW9IOyrEMDokRyReoQdQuKVeBqo="),
        *("gjson.go", b"obj := v.IsObject()", b"obj := v.IsArray()"),
        *("gjson_test.go", "Test.*Keys", True, "Mod|Keys"),
    ),
    "gin": Bug(
        *("github.com/gin-gonic/gin", "v1.13.0", "h1:a8uvyImj3VM1vHlkAuJB8f4/pr9CnhLzMrtb2+k3pM8="),
        *("errors.go", b'"Error #%02d: %s\\n", i+1', b'"Error #%02d: %s\\n", i'),
        *("errors_test.go", "TestErrorSlice", False),
    ),
    "echo": Bug(
        *("github.com/labstack/echo/v4", "v4.16.6", "h1:uEk8Rx5OXXykG3PPaR7UaxZKey+3LFrjoX7acUQFmCw="),
        *("response.go", b"range r.afterFuncs", b"range r.beforeFuncs"),
        *("response_test.go", "TestResponse$", True),
    ),
    "zap": Bug(
        *("go.uber.org/zap", "v1.28.0", "h1:IZzaP1Fv73/T/pBMLk4VutPl36uNC+OSUh3JLG3FIjo="),
        *("level.go", b"a.SetLevel(l)\n\treturn a, nil", b"a.SetLevel(l + 1)\n\treturn a, nil"),
        *("level_test.go", "TestParseAtomicLevel", True),
    ),
    "mux": Bug(
        *("github.com/gorilla/mux", "v1.8.1", "h1:TuBL49tXwgrFYWhqrNgrUNEY92u81SPhu7sTdzQEiWY="),
        *("middleware.go", b'strings.Join(allMethods, ",")', b'strings.Join(allMethods, ";")'),
        *("middleware_test.go", "TestCORSMethodMiddleware", False),
    ),
}
# Quick modules get more candidates, so that starting the command counts about equally in each row.
SCALES = {"semver": 3, "toml": 2, "mux": 2}
_TEST = re.compile(rb"(?m)^func (Test\w*)(\(.*)")
# Besides the fix, each commit differs from the others in this many files of the root package.
_FILES_A_COMMIT = 3


def _before_the_fix(bug, solved):
    def earlier(test):
        if not re.match(bug.showing, test[1].decode()):
            return test[0]
        return b"func " + test[1] + (b"Before" + test[2] if bug.is_added else test[2] + b" // before")

    assert bug.right in solved[bug.file]
    with_bug = solved[bug.file].replace(bug.right, bug.wrong, 1)
    return solved | {bug.file: with_bug, bug.test_file: _TEST.sub(earlier, solved[bug.test_file])}


def _commit(repository, tree):
    for name, text in tree.items():
        files.write_atomic(repository / name, text, replace=True, durable=False)
    git.git(repository, "add", "--all", "--force")
    git.git(repository, "-c", "user.name=riido", "-c", "user.email=riido@example.invalid", "commit", "-qm.")
    return git.resolve_commit(repository, "HEAD")


class Repository:
    """One module's tasks, each in a folder of `tasks`."""

    def __init__(self, name, folder):
        self._name = name
        self._bug = bug = BUGS[name]
        self._tasks = folder / "tasks"
        self._path = folder / "repositories" / name
        self._solved = downloads.module_tree(TOOLCHAIN, bug.module, bug.version, bug.checksum)
        self._base = _before_the_fix(bug, self._solved)
        if not self._path.exists():
            git.git(files.make_folder(self._path), "init", "-q")
            _commit(self._path, self._base)

    def _write(self, task_id, commit, keys):
        bug = self._bug
        definition = {"schema": "riido.task/1", "id": task_id, "mutable": ["*.go"], "format": "off", **keys}
        definition["source"] = {"git": str(self._path), "commit": commit}
        parts = {
            "task.toml": tomli_w.dumps(definition).encode(),
            "prompt.md": b"Mend the bug.\n",
            "reference.patch": diffs.diff(
                {bug.file: self._base[bug.file]}, {bug.file: self._solved[bug.file]}
            ),
            f"contract/{bug.test_file}": self._solved[bug.test_file],
        }
        files.write_tree(self._tasks / task_id, parts)
        return self._tasks / task_id

    def _locked(self, task_id, keys):
        if (self._tasks / task_id / LOCK_FILE).exists():
            task = loading.load(self._tasks / task_id)
        else:
            first = git.git(self._path, "rev-list", "--max-parents=0", "HEAD").stdout.decode().strip()
            task = locker.lock(self._write(task_id, first, keys), runs=2, compare_paths=False)
        return Subject(task, self._base, self._solved, self._bug.file)

    def with_all_tests(self):
        return self._locked(f"{self._name}-all", {})

    def _listing_keys(self):
        names = [name.decode() for name, _ in _TEST.findall(self._solved[self._bug.test_file])]
        listed = [name for name in names if re.search(self._bug.listed, name)]
        return {"packages": ["."], "run": "required", "required_tests": listed}

    def with_listed_tests(self):
        return self._locked(f"{self._name}-listed", self._listing_keys())

    def at_new_commit(self, listed):
        """The same task at another commit, as if it had been locked on another machine."""
        own = sorted(name for name in self._solved if "/" not in name and name.endswith((".go", ".md")))
        others = [name for name in own if name not in (self._bug.file, self._bug.test_file)]
        mark = os.urandom(8).hex()
        chosen = random.sample(others, min(len(others), _FILES_A_COMMIT))
        edits = {name: self._solved[name] + f"\n// {mark}\n".encode() for name in chosen}
        commit = _commit(self._path, self._base | edits)
        draft = loading.read(self._write(f"{self._name}-{mark}", commit, self._listing_keys()))
        digests = draft.own_digests() | {"source": tree_digest(self._base | edits)}
        lock = listed.task.lock
        lock = lock.model_copy(update={"id": draft.id, "digests": lock.digests.model_copy(update=digests)})
        records.write(draft.folder / LOCK_FILE, lock)
        return Subject(loading.bind(draft, lock), self._base | edits, self._solved | edits, self._bug.file)
