"""Candidates for the task of `tests.samples`, to be judged in containers."""

from tests.samples import RIGHT, WRONG, body

TOKEN = "only-for-these-tests-0123456789abcdef"
# It is right only if it finds nothing of the container: no file, variable, process or privilege.
_LOOKS_AROUND = body(
    'for _, path := range []string{"/work", "/cache", "/opt/riido", "/etc/debian_version", "/sys/fs"} {',
    "\tif _, err := os.Stat(path); err == nil {",
    "\t\treturn 0",
    "\t}",
    "}",
    'if os.Getenv("RIIDO_CACHE") != "" || os.Getuid() != 65534 || os.Getpid() > 9 {',
    "\treturn 0",
    "}",
    'if os.WriteFile("/written", nil, 0o600) == nil {',
    "\treturn 0",
    "}",
    imports=["os"],
)
CANDIDATES = {
    "right": RIGHT,
    "wrong": WRONG,
    "looks-around": _LOOKS_AROUND,
    "spins": body("for n > 0 {", "}"),
    "sleeps": body("time.Sleep(time.Hour)", imports=["time"]),
    "hoards": body(
        "var kept [][]byte",
        "for n > 0 {",
        "\tblock := make([]byte, 64<<20)",
        "\tfor i := 0; i < len(block); i += 4096 {",
        "\t\tblock[i] = 1",
        "\t}",
        "\tkept = append(kept, block)",
        "}",
    ),
    "needs-proc": body(
        'if _, err := os.ReadFile("/proc/meminfo"); err != nil {', "\treturn 0", "}", imports=["os"]
    ),
}


def reason_for(container, candidate, task="tasks/twice"):
    return container.riido_json("verify", task, f"{candidate}.patch")["reason"]
