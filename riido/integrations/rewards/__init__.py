"""Reward functions for TRL and verl, and the rows of their datasets. They need neither library."""

from riido.integrations.rewards.completions import patch_in
from riido.integrations.rewards.rows import trl_rows, verl_rows
from riido.integrations.rewards.scores import all_or_nothing, partial_credit
from riido.integrations.rewards.trainers import TrlReward, compute_score

__all__ = [
    "TrlReward",
    "all_or_nothing",
    "compute_score",
    "partial_credit",
    "patch_in",
    "trl_rows",
    "verl_rows",
]
