"""Which model assesses, and within what budgets."""

from typing import NamedTuple

from riido.models.budgets import ModelBudget
from riido.models.service import ModelService


class Assessor(NamedTuple):
    service: ModelService
    item_budget: ModelBudget
    project_budget: ModelBudget
    # Ask again, even where an assessment could be reused.
    fresh: bool = False
