"""What `go list -json` says of a package. `go help list` explains the fields."""

from dataclasses import dataclass, field, fields

from pydantic import ConfigDict, with_config
from pydantic.alias_generators import to_pascal

from riido.golang.command import SOURCE

_IRREGULAR_KEYS = {"cxx_files": "CXXFiles", "swig_cxx_files": "SwigCXXFiles", "godebug": "DefaultGODEBUG"}


def _key_of(name: str) -> str:
    return _IRREGULAR_KEYS.get(name) or to_pascal(name)


_with_go_keys = with_config(ConfigDict(alias_generator=_key_of))


@_with_go_keys
@dataclass
class ListedError:
    """Why the go command could not load a package."""

    err: str
    pos: str = ""


@_with_go_keys
@dataclass
class ListedModule:
    """The module that holds a package."""

    path: str
    version: str = ""
    sum: str = ""
    go_version: str = ""
    main: bool = False
    replace: "ListedModule | None" = None


@_with_go_keys
@dataclass
class ListedPackage:
    """The fields that riido asks for."""

    import_path: str
    name: str = ""
    dir: str = ""
    for_test: str = ""
    dep_only: bool = False
    standard: bool = False
    module: ListedModule | None = None
    go_files: tuple[str, ...] = ()
    cgo_files: tuple[str, ...] = ()
    c_files: tuple[str, ...] = ()
    cxx_files: tuple[str, ...] = ()
    m_files: tuple[str, ...] = ()
    f_files: tuple[str, ...] = ()
    cgo_pkg_config: tuple[str, ...] = ()
    swig_files: tuple[str, ...] = ()
    swig_cxx_files: tuple[str, ...] = ()
    s_files: tuple[str, ...] = ()
    syso_files: tuple[str, ...] = ()
    embed_patterns: tuple[str, ...] = ()
    embed_files: tuple[str, ...] = ()
    test_embed_patterns: tuple[str, ...] = ()
    x_test_embed_patterns: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    import_map: dict[str, str] = field(default_factory=dict)
    deps: tuple[str, ...] = ()
    godebug: str = ""
    error: ListedError | None = None
    deps_errors: tuple[ListedError, ...] = ()

    @property
    def is_in_source(self) -> bool:
        """Whether it comes from the tree, and not from Go's library or the module cache."""
        return f"{self.dir}/".startswith(f"{SOURCE}/")

    @property
    def uses_cgo(self) -> bool:
        return bool(self.cgo_files or self.swig_files or self.swig_cxx_files)

    @property
    def is_test_main(self) -> bool:
        """The go command generates these, so no other package has its source outside its folder."""
        return bool(self.go_files) and self.go_files[0].startswith("/")


JSON_FLAG = "-json=" + ",".join(_key_of(each.name) for each in fields(ListedPackage))
