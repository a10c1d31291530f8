"""Give rewritten trees to the real `go test`, many in one module, since each run has a fixed cost."""

import json
from functools import partial

from riido import sandbox
from riido.core import cache, files
from riido.golang import command, gocache
from riido.golang.facts.source_facts import FileRequest, describe_files
from riido.golang.modules.go_mod import GoMods, read

MODULE = "example.com/m"


def in_folder(folder, texts):
    """A case's files, moved into a folder of its own. They import their packages as `example.com/m`."""
    moved = {}
    for name, text in texts.items():
        moved[f"{folder}/{name}"] = text and text.replace(MODULE, f"{MODULE}/{folder}").encode()
    return moved


def go_mods(toolbox, tree):
    return GoMods(tree, partial(read, toolbox.toolchain))


def go_mod(language):
    return {"go.mod": f"module {MODULE}\n\ngo {language}\n".encode()}


def facts_of(toolbox, changes):
    written = {name: text for name, text in changes.items() if text is not None}
    with cache.scratch() as folder:
        files.write_tree(folder, written)
        requests = [FileRequest(toolbox.inside(folder / name), predeclared=True) for name in written]
        return dict(zip(written, describe_files(toolbox, requests), strict=True))


def go_test(toolchain, tree):
    """For each top folder: `passed`, `failed` or `build_failed`, and what Go printed."""
    with cache.scratch() as folder:
        files.write_tree(folder / "src", {name: text for name, text in tree.items() if text is not None})
        go = command.GoCommand(toolchain, folder / "src", gocache.shared(toolchain))
        args = ["test", "-vet=off", "-json", "-count=1", "-ldflags=-s -w", "./..."]
        outcome = sandbox.run(go.job(args))
    results, printed = {}, {}
    for event in map(json.loads, outcome.stdout.splitlines()):
        case = (event.get("Package") or event["ImportPath"]).removeprefix(f"{MODULE}/")
        case = case.split("/")[0].split(" ")[0].removesuffix("_test").removesuffix(".test")
        printed[case] = printed.get(case, "") + event.get("Output", "")
        if event.get("FailedBuild"):
            results[case] = "build_failed"
        elif event["Action"] == "fail" and results.get(case) != "build_failed":
            results[case] = "failed"
        elif event["Action"] == "pass" and "Test" in event:
            results.setdefault(case, "passed")
    assert results, outcome.stderr
    return {case: (result, printed[case]) for case, result in results.items()}
