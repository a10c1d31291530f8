"""A task, a sandbox and a scorer for Inspect, which imports this package to find them."""

from riido.integrations.inspect.environment import ShellConfig, ShellEnvironment
from riido.integrations.inspect.scoring import verdict
from riido.integrations.inspect.solving import dataset, solve

__all__ = ["ShellConfig", "ShellEnvironment", "dataset", "solve", "verdict"]
