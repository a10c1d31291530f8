"""riido sees a tree's files as the go command does."""

import json

import pytest

from riido.core import files
from riido.golang import command, gocache, layout
from riido.golang.command import GoCommand
from riido.golang.facts import embeds
from riido.golang.toolbox import Toolbox
from tests.samples import encoded

GO_MOD = {"go.mod": "module m\n\ngo 1.21\n"}


def listed(toolchain, folder, tree):
    files.write_tree(folder, tree)
    go = GoCommand(toolchain, folder, gocache.shared(toolchain))
    printed = command.must_run(go.job(["list", "-f", "{{.Dir}}", "./..."]), "list").stdout.decode().split()
    return [json.loads(command.must_run(go.job(["list", "-json", each]), "list").stdout) for each in printed]


def test_the_files_that_go_builds(toolchain, tmp_path):
    names = [
        "a.go",
        "_a.go",
        ".a.go",
        "a_test.go",
        "_x/a.go",
        "y/.x/a.go",
        "testdata/a.go",
        "mytestdata/a.go",
    ]
    names += ["vendor/a.b/c/a.go", "nested/deep/a.go"]
    headers = ["//go:build ignore\n", "//go:build ignore\r\n", "//go:build ignore && linux\n"]
    headers += ["// +build ignore\n", "//+build ignore,linux\n", "//go:build ignore || linux\n"]
    headers += ["// +build ignore linux\n", "//go:build !ignore\n", "// go:build ignore\n"]
    texts = dict.fromkeys(names, "package a\n") | {"late.go": "package a\n\n// +build ignore\n"}
    texts |= {f"h{number}.go": f"{header}\npackage a\n" for number, header in enumerate(headers)}
    tree = encoded(GO_MOD | texts | {"nested/go.mod": "module n\n", "vendor/modules.txt": ""})

    def is_in_build(name):
        is_elsewhere = layout.is_vendored(name) or layout.is_in_nested_module(tree, name)
        is_passed_over = layout.is_in_ignored_folder(name) or layout.opts_out(tree[name])
        return layout.is_built(name) and not (layout.is_test(name) or is_elsewhere or is_passed_over)

    packages = listed(toolchain, tmp_path / "m", tree)
    built = {f"{each['Dir']}/{name}".removeprefix("/src/") for each in packages for name in each["GoFiles"]}
    assert "mytestdata/a.go" in built
    assert set(filter(is_in_build, tree)) == built


@pytest.mark.parametrize(
    "arguments",
    ["*.txt", "static", "all:static", "static/*", '"a b.txt" `static/deep`', '"a\\u0020b.txt"', "[^a].txt"],
)
def test_the_files_that_go_embeds(toolchain, tmp_path, arguments):
    source = f'package a\n\nimport "embed"\n\n//go:embed {arguments}\r\nvar F embed.FS\n'
    source += "\nconst Sample = `\n//go:embed other.md\n`\n"
    names = [
        "a b.txt",
        "a.txt",
        "b.txt",
        "other.md",
        "sub/c.txt",
        "static/_x",
        "static/deep/.y",
        "static/deep/z",
    ]
    tree = encoded(GO_MOD | dict.fromkeys(names, "") | {"a.go": source})
    (package,) = listed(toolchain, tmp_path / "m", tree)
    patterns = embeds.find_patterns(Toolbox(toolchain), tree, ["a.go"])
    assert sorted(patterns) == package["EmbedPatterns"]
    by_folder = {"": patterns}
    found = [name for name in tree if embeds.is_embedded(name, lambda folder: by_folder.get(folder, []))]
    assert sorted(found) == package["EmbedFiles"]
