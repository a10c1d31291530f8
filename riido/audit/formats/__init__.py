"""The files of an audit that people write or read."""

from riido.audit.formats.attempts import AttemptEnd, AttemptStart
from riido.audit.formats.dataset import Dataset
from riido.audit.formats.plan import AuditPlan
from riido.audit.formats.recipe import AuditRecipe, ListedCase
from riido.audit.formats.results import AuditResults

FORMATS: dict[str, type] = {
    "audit": AuditRecipe,
    "audit-case": ListedCase,
    "audit-dataset": Dataset,
    "audit-plan": AuditPlan,
    "audit-results": AuditResults,
    "audit-start": AttemptStart,
    "audit-end": AttemptEnd,
}
