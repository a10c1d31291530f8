"""Places inside an agent's sandbox. All but the workspace are in memory or read-only."""

WORKSPACE = "/workspace"
HOME = "/home/agent"
# The agent program's settings and login.
SETTINGS = "/settings"
PROGRAM = "/program"
# The files that the profile carries.
FILES = "/agent"
# What riido itself brings.
TOOLS = "/riido"

ALL = (WORKSPACE, HOME, SETTINGS, PROGRAM, FILES, TOOLS)
