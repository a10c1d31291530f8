import tomli_w

from riido.core.records.circumstance import host_platform

HOST = host_platform()
LIBRARY = {
    "go.mod": "module example.com/greeting\n\ngo 1.22\n",
    "greeting.go": 'package greeting\n\nfunc For(name string) string { return "hello " + name }\n',
}
GO_MOD = """module example.com/app

go 1.22

require (
	example.com/greeting v1.2.0
	example.com/local v0.0.0
)

replace example.com/local => ../local
"""
MAIN = """package main

import (
	"example.com/greeting"
	"example.com/local"
)

var v = "unset"

func main() { println(greeting.For(local.Name), v) }
"""
BARE = {"go.mod": "module example.com/bare\n\ngo 1.22\n", "main.go": "package main\n\nfunc main() {}\n"}


def recipe(**keys):
    usual = {
        "schema": "riido.build/1",
        "id": "tool",
        "package": ".",
        "toolchain": "go1.27.3",
        "targets": [HOST],
    }
    return tomli_w.dumps(usual | keys)
