"""Places inside the sandbox in which an agent works."""

WORKSPACE = "/workspace"
HOME = "/home/agent"
# What riido itself brings.
TOOLS = "/riido"
