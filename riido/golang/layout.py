"""What the go command makes of a file's name and its place in a tree.

A name is relative to the tree's root and has `/` between its parts. The root's own name is empty.
"""

import re
from collections.abc import Container, Iterator

# What go/build reads from a package's folder, besides Go.
OTHER_SOURCES = (
    *(".s", ".S", ".sx", ".c", ".cc", ".cpp", ".cxx", ".m", ".h", ".hh", ".hpp", ".hxx"),
    *(".f", ".F", ".for", ".f90", ".swig", ".swigcxx", ".syso"),
)
_IGNORE_CONSTRAINT = re.compile(rb"(?m)^//(?:go:build| ?\+build) ignore(?:,\S*|[ \t]*&&[^|\n]*)?[ \t\r]*$")


def folder_of(name: str) -> str:
    return name.rpartition("/")[0]


def folders_above(name: str) -> Iterator[str]:
    """From the file's own folder up to the root."""
    while name:
        name = folder_of(name)
        yield name


def is_test_file(name: str) -> bool:
    return name.endswith("_test.go")


def is_testdata(name: str) -> bool:
    return "/testdata/" in f"/{name}"


def is_test(name: str) -> bool:
    """Whether it is a test file, or data for one."""
    return is_test_file(name) or is_testdata(name)


def is_code(name: str) -> bool:
    """Whether it is a Go file, and not one that tests read as data."""
    return name.endswith(".go") and not is_testdata(name)


def is_vendored(name: str) -> bool:
    return name.partition("/")[0] == "vendor"


def is_in_vendor(name: str) -> bool:
    """Whether it is below a vendor folder at any depth, where `./...` matches nothing."""
    return "/vendor/" in f"/{name}"


def is_ignored(name: str) -> bool:
    """Whether the go command passes over a file or a folder because of the last part of its name."""
    return name.rpartition("/")[2].startswith(("_", "."))


def is_in_ignored_folder(name: str) -> bool:
    """`./...` passes over such a folder. The go command builds it only if it is imported."""
    return any(map(is_ignored, folders_above(name)))


def is_built(name: str) -> bool:
    """Whether the go command reads it as Go when it builds its folder."""
    return name.endswith(".go") and not is_ignored(name)


def opts_out(source: bytes) -> bool:
    """Whether a Go file keeps itself out of every build, as a generator does with `//go:build ignore`."""
    before_package = (b"\n" + source).partition(b"\npackage ")[0]
    return _IGNORE_CONSTRAINT.search(before_package) is not None


def is_go_mod(name: str) -> bool:
    return name.rpartition("/")[2] == "go.mod"


def is_module_file(name: str) -> bool:
    """Whether it has a say in which modules are built."""
    is_vendor_list = f"/{name}".endswith("/vendor/modules.txt")
    return is_vendor_list or name.rpartition("/")[2] in ("go.mod", "go.sum", "go.work")


def module_root(tree: Container[str], folder: str) -> str:
    """The nearest folder, at or above this one, that has a go.mod. If none has, the tree's root."""
    while folder and f"{folder}/go.mod" not in tree:
        folder = folder_of(folder)
    return folder


def is_in_nested_module(tree: Container[str], name: str) -> bool:
    return module_root(tree, folder_of(name)) != ""
