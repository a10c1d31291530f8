"""Places inside the sandbox in which an agent works."""

WORKSPACE = "/workspace"
HOME = "/home/agent"
# What riido itself brings.
TOOLS = "/riido"
# The task's compiled packages, to which each checkout's build cache has links.
WARM_CACHE = f"{TOOLS}/warm"
