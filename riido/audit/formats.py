"""The files of an audit that people write or read."""

from riido.audit.evidence import Dataset, End, Plan, Results, Start
from riido.audit.recipe import ListedCase, Recipe

FORMATS: dict[str, type] = {
    "audit": Recipe,
    "audit-case": ListedCase,
    "audit-dataset": Dataset,
    "audit-plan": Plan,
    "audit-results": Results,
    "audit-start": Start,
    "audit-end": End,
}
