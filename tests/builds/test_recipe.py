from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riido.builds.go_build import build_info
from riido.builds.recipe import parse
from riido.core.errors import Refusal
from tests.builds.samples import recipe


def read(**keys):
    return parse(recipe(**keys).encode(), "tool.toml")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"flags": ["-toolexec=sh"]}, "-toolexec"),
        ({"flags": ["-trimpath=false"]}, "-trimpath=false"),
        ({"flags": ["-ldflags", "-s"]}, "NAME=VALUE"),
        ({"flags": ["-tags=a\0b"]}, "NUL"),
        ({"flags": ["-tags=" + "a" * 70_000]}, "limit"),
        ({"environment": {"CGO_ENABLED": "1"}}, "CGO_ENABLED=1"),
        ({"environment": {"GOFLAGS": "-toolexec=sh"}}, "GOFLAGS"),
        ({"module": "../other"}, "inside the repository"),
        ({"module": "/etc"}, "inside the repository"),
        ({"package": "-toolexec=sh"}, "./cmd/tool"),
        ({"package": "./../x"}, "inside the module"),
        ({"targets": ["../x"]}, "linux/amd64"),
        ({"targets": []}, "targets"),
        ({"toolchain": ""}, "toolchain"),
        ({"id": "../x"}, "id"),
        ({"target": "linux/amd64"}, "`target` is not a known key; did you mean `targets`?"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_cause(keys, said):
    with pytest.raises(Refusal) as refusal:
        read(**keys)
    assert said in refusal.value.message


def test_a_target_may_be_spelled_in_several_ways():
    assert read(targets=["Linux/ARM64", "darwin-arm64", "linux/arm64"]).platforms == [
        "darwin-arm64",
        "linux-arm64",
    ]


def test_what_always_holds_may_be_written_too():
    written = read(module="./app/", flags=["-trimpath", "-p=1"], environment={"CGO_ENABLED": "0"})
    assert (written.folder, written.arguments) == ("app", ["-trimpath", "-buildvcs=false", "-p=1"])


@pytest.mark.parametrize(
    "flag", ["-tags=a,b", "-ldflags=-s -w -buildid= -X main.v=1 -X 'main.w=a b'", "-gcflags=all=-N -l"]
)
def test_everyday_flags_share_the_build_cache(flag):
    assert read(flags=[flag]).is_plain


@pytest.mark.parametrize(
    "value", ["-o=/gocache/x", "-s -extld=x", "@flags", "-X @flags", "-X='a -o=/gocache/x -X=b'", "-s\n-o=x"]
)
def test_flags_that_could_write_to_the_build_cache_do_not_share_it(value):
    assert not read(flags=[f"-ldflags={value}"]).is_plain


@given(
    st.sampled_from(["module", "package", "id"]), st.text("./-a\0 \n"), st.lists(st.text("-Xldfags='\" @"))
)
def test_any_text_is_a_recipe_that_stays_inside_or_a_refusal(key, text, flags):
    with suppress(Refusal):
        found = read(**{key: text}, flags=[f"-ldflags={flag}" for flag in flags])
        assert ".." not in f"{found.folder}/{found.package}/{found.id}".split("/")
        assert not found.package.startswith("-") and (not found.is_plain or "-X @" not in "".join(flags))


@given(st.dictionaries(st.text("a: /é", min_size=1), st.lists(st.text("a:=", min_size=1))))
def test_build_information_is_split_by_executable(expected):
    listing = "".join(
        f"/{name}: go1\n" + "".join(f"\tbuild\t{line}\t\n" for line in lines)
        for name, lines in expected.items()
    )
    lines_of = {
        f"/{name}": ["go go1", *(f"build {line}" for line in lines)] for name, lines in expected.items()
    }
    assert build_info(listing) == lines_of
