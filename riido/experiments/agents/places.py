"""Places inside an agent's sandbox. All but the workspace are in memory or read-only."""

from riido.shell import places

WORKSPACE, HOME, TOOLS = places.WORKSPACE, places.HOME, places.TOOLS
# The agent program's settings and login.
SETTINGS = "/settings"
PROGRAM = "/program"
# The files that the profile carries.
FILES = "/agent"

ALL = (WORKSPACE, HOME, SETTINGS, PROGRAM, FILES, TOOLS)
