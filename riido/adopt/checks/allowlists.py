"""The folders and variables that a `verify:` command is given, by name. Relative names are globs."""

import re

# The sandbox shows these by itself.
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/etc/alternatives")
# Not even if the user names them.
NEVER = ("/proc", "/sys", "/dev", "/run/user", "/run/secrets")

IN_ETC = (
    "fonts",
    "java*",
    "ld.so.conf*",
    "localtime",
    "maven",
    "mime.types",
    "os-release",
    "perl",
    "php",
    "protocols",
    "python*",
    "R",
    "services",
    "ssl/certs/ca-certificates.crt",
    "ssl/openssl.cnf",
    "timezone",
)
IN_HOME = (
    ".cache/ms-playwright",
    ".cache/node/corepack",
    ".cache/pypoetry/virtualenvs/*",
    ".gradle/caches/modules-2",
    ".local/lib",
    ".local/share/gem",
    ".local/share/uv/python",
    ".local/share/virtualenvs/*",
    ".m2/repository",
    ".nuget/packages",
    ".pub-cache/hosted",
    ".tool-versions",
    ".volta/tools",
)

# What an installation has beside its `bin` or `shims`. Its own settings are not among them.
BESIDE_BIN = ("bin", "sbin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")
BESIDE_BIN_OUTSIDE_HOME = ("share", "Cellar", "opt")
BESIDE_SHIMS = (
    "shims",
    "bin",
    "lib",
    "libexec",
    "plugins",
    "versions",
    "version",
    "installs",
    "pyenv.d",
    "rbenv.d",
)
# A release of Go, of Java or of Maven is needed whole.
MARKS_OF_A_KIT = ("pkg/tool", "lib/jrt-fs.jar", "bin/m2.conf")

# Untracked folders of the repository.
DEPENDENCIES = re.compile(r"node_modules|\.?venv|vendor|deps|bower_components|__pypackages__|.*\.egg-info")
# Tools keep their caches here, and stop if they cannot write. Each is given empty.
WRITABLE_IN_DEPENDENCIES = (".cache", ".vite", ".vite-temp")

VARIABLES = re.compile(
    r"PATH|LANG|LC_[A-Z]+|TZ|USER|LOGNAME|CC|CXX|(C|CXX|CPP|LD)FLAGS|CPATH|(LD_)?LIBRARY_PATH|PKG_CONFIG_PATH"
    r"|GO(ROOT|EXPERIMENT|DEBUG|WORK)|CGO_[A-Z]+|VIRTUAL_ENV|CONDA_PREFIX|PYTHONPATH"
    r"|(PY|RB|NOD)ENV_(ROOT|VERSION)|ASDF_(DATA_)?DIR|NODE_(PATH|ENV|OPTIONS)|VOLTA_HOME|JAVA_HOME"
    r"|GEM_(HOME|PATH)|DOTNET_ROOT|(CARGO|RUSTUP)_HOME|RUSTUP_TOOLCHAIN|RUSTFLAGS"
)
# Each names an installation with a `bin`.
INSTALLATION_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOROOT")
GO_SETTINGS = ("GOMODCACHE", "GOCACHE", "GOPATH", "GOFLAGS", "GOPRIVATE", "GOSUMDB", "GOTOOLCHAIN")
# The tables of Cargo's config.toml that are passed on whole.
CARGO_TABLES = ("alias", "profile", "source", "target")
