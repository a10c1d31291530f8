import shutil
import subprocess
import sys

from riido.core.shipped import PACKAGE


def test_a_file_in_any_folder_changes_the_digest_of_the_code(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "riido", ignore=shutil.ignore_patterns("__pycache__"))

    def digest():
        code = "from riido.core.shipped import code_digest; print(code_digest())"
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)

    seen = [digest()]
    for name in "new/package/module.py", "golang/new.go.txt":
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text("")
        seen.append(digest())
    assert len(set(seen)) == 3
    for name in "__pycache__/module.pyc", "recipes/task.toml":
        (package / name).parent.mkdir(exist_ok=True)
        (package / name).write_text("")
    assert digest() == seen[-1]
